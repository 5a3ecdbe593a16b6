#include "converted/reference_run.h"

#include "base/text.h"
#include "compare/isolation.h"
#include "core/dtype.h"
#include "core/op_names.h"
#include "format/recording_writer.h"
#include "graph/tensor_name.h"
#include "pairing/call_inputs.h"
#include "pairing/op_classes.h"
#include "tensor/elements.h"

namespace tfreplay {

Tensor RowSpan::Of(const Tensor& tensor) const {
  if (total == 0 || !tensor.has_value() || IsHandle(tensor.dtype()) || tensor.shape().empty() ||
      tensor.shape().front() % total != 0)
    return tensor;
  const int64_t each = tensor.shape().front() / total;
  return RowsOf(tensor, first * each, (first + count) * each);
}

ReferenceRun::ReferenceRun(const Conversion& conversion, const ModelCall& call, RowSpan rows,
                           const ExplainOptions& options)
    : call_(call),
      form_(conversion.calls().forms[call.form]),
      casting_(conversion.castings()[call.form]),
      setup_(Unoptimised(options.base)) {
  const CallInState state = StateBefore(*conversion.open()(), call.id, options);
  whole_ = IsolateCall(*conversion.open()(), state, EarlierCalls::kFew, options.scratch / "call");
  Experiment experiment = whole_;
  // Tapping a whole batch writes far more, but a graph may have its batch size built in.
  if (rows.total > 0) {
    experiment = WithRowsAlone(fed_rows_ = rows, options.scratch / "rows");
    log_ = RunTapped(experiment, options, setup_, options.scratch / "values");
  }
  if (!log_ || !Repeats(rows)) {
    std::tie(experiment, fed_rows_, taken_rows_) = std::tuple(whole_, RowSpan{}, rows);
    log_ = RunTapped(whole_, options, setup_, options.scratch / "values");
  }
  if (HasFailed(log_->outcome))
    throw Error("with every op watched, the call " + log_->outcome.Ending() + " on TensorFlow");
  if (log_->is_cut_short) throw Error("the call runs too many ops to watch them all");
  if (!Repeats(fed_rows_))
    throw Error(
        "with its optimisers off, this TensorFlow gives other results than those that the file was "
        "compared with; `tfreplay explain` without --converted looks into that");
  graph_ =
      std::make_unique<CallGraph>(experiment, state, log_->op_list, CompiledCalls::kSpelledOut);
  evidence_ = std::make_unique<Evidence>(*graph_, *log_, *log_, Side::kBase);
  List();
}

Experiment ReferenceRun::WithRowsAlone(RowSpan rows, const fs::path& file) const {
  const auto cut = [&](Tensor& tensor) {
    if (!tensor.shape().empty() && tensor.shape().front() == rows.total) tensor = rows.Of(tensor);
  };
  RecordingWriter writer(OutputFile::Create(file, Overwrite::kAllow));
  const auto source = Recording::Open(whole_.file);
  bool has_begun = false;
  while (auto event = source->Next()) {
    if (auto* begin = std::get_if<CallBegin>(&*event); begin != nullptr && begin->id == call_.id) {
      has_begun = true;
      for (const Link& link : casting_.inputs) {
        if (const int feed = form_.inputs[link.ours].index; feed >= 0)
          cut(begin->request.feeds.at(feed));
      }
    }
    if (auto* taken = std::get_if<ValueTaken>(&*event); taken != nullptr && has_begun)
      std::ranges::for_each(taken->value.outputs, cut);
    writer.Write(*event);
  }
  writer.Flush();
  return {file, whole_.calls, whole_.folders};
}

bool ReferenceRun::Repeats(RowSpan rows) const {
  const double most = form_.effects.arithmetic.half == DType::kInvalid ? 1e-2 : 1e-1;
  const std::vector<Tensor>& outputs = log_->outcome.response.outputs;
  return outputs.size() == call_.response.outputs.size() &&
         std::ranges::all_of(casting_.outputs, [&](const Link& link) {
           const int fetch = form_.outputs[link.ours].index;
           return RelativeError(rows.Of(call_.response.outputs[fetch]), outputs[fetch]) <= most;
         });
}

bool ReferenceRun::IsInput(const Tensor& feed) const {
  return std::ranges::any_of(casting_.inputs, [&](const Link& link) {
    return AreBitForBit(fed_rows_.Of(call_.inputs[link.ours]), feed);
  });
}

void ReferenceRun::List() {
  Dataflow& flow = evidence_->flow();
  for (const Link& link : casting_.outputs) {
    const int fetch = form_.outputs[link.ours].index;
    const ValueId result = flow.Find({.index = fetch}).value;
    if (flow.At(result.step).kind < Step::Kind::kFeed)
      throw Error("its output cannot be followed through TensorFlow's graph");
    const Tensor& output = log_->outcome.response.outputs[fetch];
    if (!evidence_->IsShown(result, Side::kBase)) evidence_->Observe(result, {output, output});
    for (const int step : RegionOf(flow, result, [](ValueId /*id*/) { return false; }).steps) {
      for (const std::optional<ValueId>& input : flow.Expanded(step).inputs) {
        if (input) Add(*input);
      }
    }
    Add(result);
    results_.push_back(PlaceOf(result));
  }
}

// The inputs of its step must be listed already.
void ReferenceRun::Add(ValueId id) {
  if (!places_.try_emplace(id, static_cast<int>(values_.size())).second) return;
  ReferenceValue& value = values_.emplace_back(ReferenceValue{id});
  const Step& step = evidence_->flow().At(id.step);
  const std::string op = evidence_->OpOf(id.step);
  value.is_data = step.kind == Step::Kind::kOp
                      ? BringsData(op)
                      : step.kind == Step::Kind::kFeed && IsInput(step.given);
  value.is_fixed = !value.is_data;
  for (const std::optional<ValueId>& input : step.inputs) {
    if (!input || !places_.contains(*input)) continue;
    const ReferenceValue& source = At(value.inputs.emplace_back(PlaceOf(*input)));
    value.is_fixed &= source.is_fixed;
    value.is_data |= source.is_data && !UsesOnlyShapes(op);
  }
  const TappedValue* tapped = step.run != nullptr ? step.run->OutputAt(id.slot) : nullptr;
  const Tensor shown = tapped != nullptr ? *tapped->type : evidence_->ValueOf(id, Side::kBase);
  value.hash = tapped != nullptr ? tapped->hash : SummaryOf(shown).hash;
  Shape shape = shown.shape();
  if (value.is_data && taken_rows_.total > 0 && !shape.empty() &&
      shape.front() % taken_rows_.total == 0)
    shape.front() = shape.front() / taken_rows_.total * taken_rows_.count;
  const bool is_shown =
      step.kind != Step::Kind::kOp || op == "Const" || evidence_->IsShown(id, Side::kBase);
  if (is_shown && IsRealNumber(shown.dtype())) value.type = Tensor::Opaque(shown.dtype(), shape);
  const bool is_size =
      !value.is_data && !IsFloating(shown.dtype()) && shown.element_count() <= kLongestShape;
  value.works = step.kind == Step::Kind::kOp && !value.is_fixed && !is_size &&
                !OnlyRearranges(op) && !SharesMemory(op) && !BringsData(op) &&
                !IsOneOf(op, {"IdentityN", "Transpose", "EnsureShape", "OptionalGetValue"});
}

Tensor ReferenceRun::Load(int place) {
  const Tensor value = evidence_->ValueOf(At(place).id, Side::kBase);
  return At(place).is_data ? taken_rows_.Of(value) : value;
}

// LiteRT joins the names of fused ops with semicolons, and may add a digit. tf2onnx adds "__" and a
// number, and both put the scopes of calling functions in front.
bool ReferenceRun::IsNamedIn(int place, std::string_view converted_name) {
  const std::string own = NameOf(place);
  return std::ranges::any_of(Split(converted_name, ';'), [&](const std::string& part) {
    std::string_view name = TensorName::Parse(part).node;
    const auto is_own = [&] { return name == own || name.ends_with("/" + own); };
    if (const size_t mark = name.rfind("__"); !is_own() && mark != std::string_view::npos)
      name = name.substr(0, mark);
    if (!is_own() && !name.empty() && name.back() >= '0' && name.back() <= '9')
      name.remove_suffix(1);
    return is_own();
  });
}

}  // namespace tfreplay
