#include "converted/model_calls.h"

#include <numeric>

#include "calls/call_range.h"
#include "converted/call_parts.h"
#include "graph/tensor_name.h"
#include "model/model_file.h"
#include "pairing/alignment.h"
#include "pairing/call_inputs.h"
#include "pairing/outline.h"
#include "tensor/layout.h"

namespace tfreplay {
namespace {

using KeysByTensor = std::map<std::string, std::vector<std::string>>;

KeysByTensor SignatureKeysOf(const Recording& source) {
  KeysByTensor keys;
  for (const fs::path& folder : source.own_folders()) {
    if (std::error_code ignored; !fs::exists(folder / "saved_model.pb", ignored)) continue;
    std::optional<ModelFile> model;
    try {
      model = LoadModelFile(folder, {});
    } catch (const Error&) {
      continue;  // Only --tags tells its graphs apart. Names and shapes still serve.
    }
    if (!model) continue;
    for (const auto& [name, signature] : SignaturesOf(model->meta_graph)) {
      for (const auto* slots : {&signature.inputs, &signature.outputs}) {
        for (const TensorSlot& slot : *slots)
          keys[TensorName::Parse(slot.tensor).ToString()].push_back(slot.key);
      }
    }
  }
  return keys;
}

using TakenBatches = std::vector<std::pair<std::string, Tensor>>;

// A call that takes several elements from one iterator has them all as one batch.
TakenBatches BatchesOf(const std::vector<OutsideValue>& taken) {
  std::map<std::pair<std::string, size_t>, std::vector<Tensor>> parts;
  for (const OutsideValue& value : taken) {
    for (size_t i = 0; i < value.outputs.size(); ++i)
      parts[{value.node, i}].push_back(value.outputs[i]);
  }
  TakenBatches tensors;
  for (const auto& [source, list] : parts) {
    Tensor& whole =
        tensors.emplace_back(source.first + ":" + std::to_string(source.second), list.front())
            .second;
    try {
      if (std::ranges::all_of(list, &Tensor::has_value)) whole = JoinedRows(list);
    } catch (const Error&) {
      continue;  // The outputs then do not fit the first one, and that is reported.
    }
  }
  return tensors;
}

std::vector<Tensor> InputsFor(const std::vector<CallPort>& ports, const Request& request,
                              const TakenBatches& batches) {
  std::vector<Tensor> inputs;
  inputs.reserve(ports.size());
  for (size_t next = 0; const CallPort& port : ports)
    inputs.push_back(port.index >= 0 ? request.feeds.at(port.index) : batches.at(next++).second);
  return inputs;
}

std::vector<int> AllOf(size_t count) {
  std::vector<int> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

class CallFinder {
 public:
  CallFinder(Recording& source, const CallRange& range)
      : source_(source), range_(range), keys_(SignatureKeysOf(source)) {
    // The calls of a model and of its server are all inference, on weights that never change.
    if (source.kind() != SourceKind::kModel && source.kind() != SourceKind::kPredictionLog)
      outline_ = OutlineOf(source);
  }

  ModelCalls Find() {
    CallReader reader(source_, TensorValues::kSkip, [&](const Event& event) { NoteOther(event); });
    ops_ = &reader.ops();
    uint64_t last = 0;
    size_t runs = 0;
    while (const auto call = reader.Next()) {
      last = std::max(last, Number(call->begin.id));
      if (!RunsGraph(call->begin.request.kind)) continue;
      const Sketch* sketch = outline_ ? &outline_->calls.at(runs++) : nullptr;
      const std::vector<OutsideValue> taken = taken_.TakeFor(call->begin.id);
      if (range_.Contains(call->begin.id)) Consider(*call, sketch, taken);
    }
    CheckRange(range_, last);
    if (!has_ended_badly_) found_.fatal_call.reset();
    for (auto& [form, variables] : forms_) Keep(std::move(form), variables);
    return std::move(found_);
  }

 private:
  using Call = CallReader::Call;

  void NoteOther(const Event& event) {
    taken_.Note(event);
    if (const auto* process = std::get_if<ProcessBegin>(&event);
        process != nullptr && found_.recorded_version.empty())
      found_.recorded_version = process->tensorflow_version;
    if (const auto* end = std::get_if<ProgramEnd>(&event)) has_ended_badly_ = end->failed();
    if (DescribeLoss(event)) found_.losses.push_back(event);
  }

  void PassOver(const std::string& description, const char* reason, CallId first, uint64_t calls) {
    const auto [entry, is_new] =
        passed_over_.try_emplace({description, reason}, found_.passed_over.size());
    if (is_new) found_.passed_over.push_back({description, reason, first});
    found_.passed_over[entry->second].calls += calls;
  }

  static const char* ReasonAgainst(const Call& call, const Sketch* sketch) {
    if (!call.session || !call.end || call.failed()) return "it did not succeed in TensorFlow";
    if (sketch == nullptr) return nullptr;
    if (sketch->role() == Role::kTraining) return "it trains";
    if (sketch->role() == Role::kEvaluation) return "it updates metrics";
    const bool is_op = call.stretch || (call.op && !call.maker.is_function);
    return is_op && sketch->role() != Role::kInference ? "it is eager code that uses no weights"
                                                       : nullptr;
  }

  void Consider(const Call& call, const Sketch* sketch, const std::vector<OutsideValue>& taken) {
    const Request& request = call.begin.request;
    if (!call.end) found_.unfinished.push_back(call.begin.id);
    if (call.end && call.failed()) found_.fatal_call = call.begin.id;
    if (const char* reason = ReasonAgainst(call, sketch)) {
      if (sketch == nullptr || sketch->computes())
        PassOver(call.stretch ? "eager code" : DescribeCall(request.kind, *call.signature), reason,
                 call.begin.id, 1);
      return;
    }
    if (sketch == nullptr || sketch->computes()) found_.fatal_call.reset();
    const TakenBatches batches = BatchesOf(taken);
    if (!call.stretch || sketch == nullptr) {
      return Add(call, sketch, batches,
                 {AllOf(request.feeds.size()), AllOf(call.signature->fetches.size())});
    }
    CallPart whole{sketch->flow->data_feeds, sketch->flow->results};
    // Those of a later call that opens this one are metrics.
    std::erase_if(whole.fetches,
                  [&](int one) { return one >= std::ssize(call.signature->fetches); });
    for (const CallPart& part : SeparateParts(call.Flat(*ops_, CompiledCalls::kWhole), whole))
      Add(call, sketch, batches, part);
  }

  void Add(const Call& call, const Sketch* sketch, const TakenBatches& batches,
           const CallPart& part) {
    const Request& request = call.begin.request;
    CallForm form{.inputs = InputPortsOf(call, part.feeds, batches),
                  .outputs = OutputPortsOf(call, part.fetches)};
    if (form.inputs.empty() || form.outputs.empty()) return;
    std::vector<Tensor> types = InputsFor(form.inputs, request, batches);
    size_t variables = 0;
    if (sketch != nullptr) {
      form.weights = MarkOf(*sketch->weights, variables);
      form.arithmetic = sketch->flow->arithmetic;
      // With no weights to go by, two functions of one structure differ in their names.
      if (call.op && sketch->weights->empty())
        form.arithmetic =
            MixHashes(form.arithmetic,
                      std::hash<std::string_view>()(WithoutSerial(NameAt(request.targets, 0))));
      form.computes = sketch->computes();
      latest_versions_[variables] = form.weights.version;
    }
    std::string key = std::to_string(form.weights.version) + " " + std::to_string(form.arithmetic);
    for (Tensor& type : types) {
      type = Tensor::Opaque(type.dtype(), type.shape());
      key += " " + DTypeName(type.dtype()) + std::to_string(type.shape().size());
    }
    for (const auto* ports : {&form.inputs, &form.outputs}) {
      for (const CallPort& port : *ports) key += "," + std::to_string(port.index);
    }
    const auto [entry, is_new] =
        numbers_.try_emplace({request.session, call.signature, key}, forms_.size());
    if (is_new) {
      form.description = DescribeCall(request.kind, *call.signature);
      std::tie(form.kind, form.session, form.signature, form.effects) =
          std::tie(request.kind, request.session, *call.signature, call.effects);
      form.is_outdated =
          sketch != nullptr && range_.last == CallRange{}.last &&
          std::ranges::any_of(*sketch->weights, [&](const Weight& one) { return !IsFinal(one); });
      if (call.op) NamePorts(call, form);
      forms_.emplace_back(std::move(form), variables);
    }
    AddCall(call, std::move(types), forms_[entry->second].first);
  }

  [[nodiscard]] bool IsFinal(const Weight& weight) const {
    const std::shared_ptr<Held>& last = outline_.value().variables[weight.variable].held;
    return weight.is_assigned_inside || weight.held == last ||
           (last->value != 0 && last->value == weight.held->value);
  }

  // A function's outputs have only numbers, but Keras names their ops' scopes after the layers.
  void NamePorts(const Call& call, CallForm& form) const {
    const FlatGraph flat = call.Flat(*ops_, CompiledCalls::kSpelledOut);
    std::vector<std::string> layers;
    for (const CallPort& port : form.outputs) {
      int node = port.index < std::ssize(flat.outputs) ? flat.Follow(flat.outputs[port.index]).node
                                                       : FlatGraph::kNone;
      const auto is_identity = [&] {
        return flat.nodes[node].kind == FlatGraph::Kind::kOp &&
               flat.nodes[node].definition->op() == "Identity";
      };
      while (node != FlatGraph::kNone && is_identity() && !flat.nodes[node].inputs.empty())
        node = flat.Follow(flat.nodes[node].inputs.front()).node;
      const bool is_op = node != FlatGraph::kNone && flat.nodes[node].kind == FlatGraph::Kind::kOp;
      const std::vector<std::string> scopes =
          Split(is_op ? flat.nodes[node].definition->name() : "", '/');
      layers.push_back(scopes.size() >= 2 ? scopes[scopes.size() - 2] : "");
    }
    for (size_t i = 0; i < form.outputs.size(); ++i) {
      if (!layers[i].empty() && std::ranges::count(layers, layers[i]) == 1)
        form.outputs[i].keys = {layers[i]};
      form.outputs[i].aliases = {"output_" + std::to_string(i)};
    }
    for (size_t i = 0; i < form.inputs.size(); ++i)
      form.inputs[i].aliases = {"input_" + std::to_string(i)};
  }

  void AddCall(const Call& call, std::vector<Tensor> types, CallForm& form) {
    constexpr size_t kMostTypes = 256;
    form.calls.push_back(call.begin.id);
    found_.lacks_results |= call.end->response.known != Known::kEverything;
    const auto is_same = [&](const std::vector<Tensor>& known) {
      return std::ranges::equal(known, types, {}, &Tensor::shape, &Tensor::shape);
    };
    if (form.input_types.size() < kMostTypes && std::ranges::none_of(form.input_types, is_same))
      form.input_types.push_back(std::move(types));
  }

  // A file that holds earlier weights must not pass, so only the last ones count.
  void Keep(CallForm form, size_t variables) {
    if (form.weights.version != latest_versions_[variables])
      return PassOver(form.description, "its weights changed afterwards", form.calls.front(),
                      form.calls.size());
    found_.forms.push_back(std::move(form));
  }

  [[nodiscard]] WeightsMark MarkOf(const Weights& weights, size_t& variables) const {
    WeightsMark mark;
    bool are_all_known = true;
    for (const Weight& weight : weights) {
      const size_t value = weight.held->value;
      variables = MixHashes(variables, weight.variable + 1);
      mark.shapes = MixHashes(
          mark.shapes,
          std::hash<std::string>()(ShapeText(outline_.value().variables[weight.variable].shape)));
      mark.version =
          MixHashes(mark.version, value != 0 ? value : std::hash<const Held*>()(weight.held.get()));
      are_all_known &= value != 0;
    }
    if (are_all_known) mark.values = mark.version;
    return mark;
  }

  [[nodiscard]] CallPort PortNamed(const std::string& tensor, int index) const {
    const auto keys = keys_.find(TensorName::Parse(tensor).ToString());
    return {tensor, keys != keys_.end() ? keys->second : std::vector<std::string>(), {}, index};
  }

  [[nodiscard]] std::vector<CallPort> InputPortsOf(const Call& call, const std::vector<int>& feeds,
                                                   const TakenBatches& batches) const {
    std::vector<CallPort> ports;
    for (const auto& [name, tensor] : batches) ports.push_back({name});
    const Request& request = call.begin.request;
    const auto functions = call.op ? Callees(call.session->model.graph(), *call.op)
                                   : std::vector<const tf::FunctionDef*>();
    for (const int feed : feeds) {
      if (IsHandle(request.feeds[feed].dtype())) continue;
      if (!functions.empty() && feed < functions.front()->signature().input_arg_size()) {
        const std::string& name = functions.front()->signature().input_arg(feed).name();
        ports.push_back({name, {name}, {}, feed});
      } else {
        ports.push_back(PortNamed(NameAt(call.feed_names(), feed), feed));
      }
    }
    return ports;
  }

  [[nodiscard]] std::vector<CallPort> OutputPortsOf(const Call& call,
                                                    const std::vector<int>& wanted) const {
    const std::vector<std::string>& fetches = call.signature->fetches;
    const std::vector<Tensor>& outputs = call.end->response.outputs;
    std::vector<CallPort> ports;
    for (const int fetch : wanted) {
      if (fetch >= std::ssize(outputs) || !IsHandle(outputs[fetch].dtype()))
        ports.push_back(PortNamed(NameAt(fetches, fetch), fetch));
    }
    return ports;
  }

  Recording& source_;
  const CallRange range_;
  const KeysByTensor keys_;
  std::optional<Outline> outline_;
  const OpTable* ops_ = nullptr;
  TakenInputs taken_;
  ModelCalls found_;
  bool has_ended_badly_ = false;
  std::vector<std::pair<CallForm, size_t>> forms_;  // Each with a hash of its variables.
  std::map<std::tuple<CallId, const Signature*, std::string>, size_t> numbers_;
  std::map<size_t, size_t> latest_versions_;  // By that hash.
  std::map<std::pair<std::string, std::string>, size_t> passed_over_;
};

}  // namespace

ModelCalls FindModelCalls(Recording& source, const CallRange& range) {
  return CallFinder(source, range).Find();
}

void ReadModelCalls(Recording& source, const ModelCalls& calls, std::set<CallKey> wanted,
                    const std::function<bool(ModelCall&)>& visit) {
  TakenInputs inputs;
  CallReader reader(source, TensorValues::kRead, [&](const Event& event) { inputs.Note(event); });
  while (auto call = wanted.empty() ? std::nullopt : reader.Next()) {
    const CallId id = call->begin.id;
    if (!RunsGraph(call->begin.request.kind)) continue;
    const std::vector<OutsideValue> taken = inputs.TakeFor(id);
    for (auto next = wanted.lower_bound({id}); call->end && next != wanted.end() && next->id == id;
         next = wanted.erase(next)) {
      ModelCall read{
          *next, InputsFor(calls.forms[next->form].inputs, call->begin.request, BatchesOf(taken)),
          call->end->response, call->end->time_ns - call->begin.time_ns};
      if (!visit(read)) return;
    }
  }
}

}  // namespace tfreplay
