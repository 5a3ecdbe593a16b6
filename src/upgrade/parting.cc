#include "upgrade/parting.h"

#include <climits>
#include <cmath>

#include "base/text.h"
#include "core/dtype.h"
#include "core/op_names.h"
#include "core/state_ops.h"
#include "explain/culprit.h"
#include "explain/user_terms.h"
#include "graph/tensor_name.h"
#include "pairing/op_classes.h"
#include "tensor/distance.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

// In float64, only constants that were rounded in other ways still tell two equal formulas apart.
constexpr double kSameShare = 1e-5;

std::optional<Tensor> AsFloats(const Tensor& tensor) {
  const bool is_real = tensor.has_value() && IsRealNumber(tensor.dtype());
  return is_real ? std::optional(Cast(tensor, DType::kFloat32)) : std::nullopt;
}

// These do not change when a tensor is transposed.
struct Moments {
  double sum = 0;
  double magnitudes = 0;
  double squares = 0;

  static Moments Of(const Tensor& floats) {
    Moments moments;
    for (const double value : floats.Values<float>()) {
      if (!std::isfinite(value)) continue;
      moments.sum += value;
      moments.magnitudes += std::abs(value);
      moments.squares += value * value;
    }
    return moments;
  }
  [[nodiscard]] bool IsNear(const Moments& other) const {
    return std::max(std::abs(sum - other.sum), std::abs(magnitudes - other.magnitudes)) <=
               kSameShare * magnitudes &&
           std::abs(squares - other.squares) <= 2 * kSameShare * squares;
  }
};

// One graph's run, with every kernel tapped.
class WatchedCall {
 public:
  WatchedCall(const Experiment& experiment, const Turn& turn, const ExplainOptions& options,
              const Setup& setup, const char* file)
      : log_(RunTapped({experiment.file, {experiment.calls.front()}, experiment.folders}, options,
                       setup, options.scratch / file)),
        graph_(experiment, turn.start, log_->op_list, CompiledCalls::kSpelledOut),
        evidence_(graph_, *log_, *log_, Side::kBase) {
    for (const KernelRun& run : log_->runs) {
      for (const TappedValue& value : run.outputs) {
        if (value.type != nullptr)
          by_count_[value.type->element_count()].try_emplace(value.hash, Entry{&value});
      }
    }
  }

  [[nodiscard]] bool has_run() const { return DidItsWork(log_->outcome) && !log_->is_cut_short; }
  [[nodiscard]] Evidence& evidence() { return evidence_; }
  [[nodiscard]] const CallGraph& graph() const { return graph_; }

  [[nodiscard]] std::optional<Tensor> FloatsAt(ValueId id) {
    const KernelRun* run = evidence_.flow().At(id.step).run;
    const TappedValue* value = run != nullptr ? run->OutputAt(id.slot) : nullptr;
    return value != nullptr ? AsFloats(log_->Load(*value)) : std::nullopt;
  }

  bool Computed(const Tensor& floats) {
    const Moments wanted = Moments::Of(floats);
    const auto is_same = [&](const Tensor& own) {
      return own.shape() != floats.shape() ||
             DistanceBetween(own, floats).relative() <= 4 * kSameShare;
    };
    for (auto& [hash, entry] : by_count_[floats.element_count()]) {
      if (entry.moments && !entry.moments->IsNear(wanted)) continue;
      const std::optional<Tensor> own = AsFloats(log_->Load(*entry.value));
      if (!entry.moments) entry.moments = own ? Moments::Of(*own) : Moments{NAN, NAN, NAN};
      if (own && entry.moments->IsNear(wanted) && is_same(*own)) return true;
    }
    return std::ranges::any_of(graph_.call().begin.request.feeds, [&](const Tensor& feed) {
      const auto own =
          feed.element_count() == floats.element_count() ? AsFloats(feed) : std::nullopt;
      return own && Moments::Of(*own).IsNear(wanted) && is_same(*own);
    });
  }

 private:
  struct Entry {
    const TappedValue* value = nullptr;
    std::optional<Moments> moments;
  };

  std::unique_ptr<KernelLog> log_;
  CallGraph graph_;
  Evidence evidence_;
  std::map<int64_t, std::map<uint64_t, Entry>> by_count_;
};

// For each step that depends on the call's data, the most ops that lie between the two.
std::map<int, int> DepthsBehind(WatchedCall& call, ValueId result) {
  Dataflow& flow = call.evidence().flow();
  std::map<int, int> depths;
  for (const int index : RegionOf(flow, result, [](ValueId /*id*/) { return false; }).steps) {
    const std::string op = call.evidence().OpOf(index);
    if (BringsData(op)) depths[index] = 0;
    for (const std::optional<ValueId>& input :
         UsesOnlyShapes(op) ? std::vector<std::optional<ValueId>>() : flow.Expanded(index).inputs) {
      if (!input) continue;
      const Step& source = flow.At(input->step);
      const bool is_data = source.kind == Step::Kind::kFeed && source.given.element_count() > 1 &&
                           !ReplacesValue(op);
      if (is_data || depths.contains(input->step))
        depths[index] = std::max(depths[index], (is_data ? 0 : depths[input->step]) + 1);
    }
  }
  return depths;
}

// The earliest value behind the result that depends on the data, and that the other graph lacks.
// It comes with its depth.
std::optional<std::pair<int, ValueId>> FirstLoneValue(WatchedCall& call, const NamedValue& symptom,
                                                      WatchedCall& other) {
  Dataflow& flow = call.evidence().flow();
  NamedValue start = symptom;
  if (start.kind == NamedValue::Kind::kOutput && call.graph().flat().outputs.size() == 1)
    start.index = 0;
  const ValueId result = flow.Find(start).value;
  if (flow.At(result.step).kind != Step::Kind::kOp) return std::nullopt;
  const Region lone = RegionOf(flow, result, [&](ValueId id) {
    const std::optional<Tensor> floats = call.FloatsAt(id);
    return floats && other.Computed(*floats);
  });
  const std::map<int, int> depths = DepthsBehind(call, result);
  std::vector<ValueId> values = lone.interior;
  std::erase_if(values,
                [&](ValueId id) { return !depths.contains(id.step) || !call.FloatsAt(id); });
  values.push_back(result);
  const auto depth_of = [&](ValueId id) {
    return depths.contains(id.step) ? depths.at(id.step) : INT_MAX;
  };
  const ValueId first = *std::ranges::min_element(values, {}, depth_of);
  return std::pair(depth_of(first), first);
}

// Some versions of Keras 3 add a number to each name scope. The first scope is the model's own.
std::string LayerOf(const std::string& node, const Outline& run) {
  const bool has_serials = run.packages.contains("keras") &&
                           !run.packages.at("keras").starts_with("2.") &&
                           !run.packages.contains("tf_keras");
  std::vector<std::string> scopes = Split(node, '/');
  if (!scopes.empty()) scopes.pop_back();
  std::erase_if(scopes, [](const std::string& scope) {
    return WithoutSerial(scope).ends_with("PartitionedCall");
  });
  const bool is_gradient = std::erase_if(scopes, [](const std::string& scope) {
                             return IsOneOf(WithoutSerial(scope), {"gradient_tape", "gradients"});
                           }) > 0;
  // A gradient's ops are in a scope with the name of the op that they differentiate.
  if (is_gradient && scopes.size() > 2) scopes.pop_back();
  if (scopes.empty()) return "";
  const bool is_numbered = has_serials && WithoutSerial(scopes.front()) != scopes.front();
  if (scopes.size() > 1) scopes.erase(scopes.begin());
  // These are the scopes of TensorFlow's own functions.
  scopes.erase(std::find_if(scopes.begin() + 1, scopes.end(),
                            [](const std::string& scope) {
                              return IsOneOf(WithoutSerial(scope),
                                             {"batchnorm", "moments", "einsum", "while", "cond",
                                              "Tensordot", "dropout", "stateless_dropout",
                                              "AssignMovingAvg", "Gelu", "convolution"});
                            }),
               scopes.end());
  for (std::string& scope : scopes) scope = is_numbered ? std::string(WithoutSerial(scope)) : scope;
  return Join(scopes, "/");
}

bool HasOpInLayer(const CallGraph& graph, const Outline& run, const Culprit& like) {
  return std::ranges::any_of(graph.flat().nodes, [&](const FlatGraph::Node& node) {
    return node.kind == FlatGraph::Kind::kOp && node.definition->op() == like.op &&
           LayerOf(node.path, run) == like.scope;
  });
}

bool HasLayer(const CallGraph& graph, const Outline& run, const std::string& layer) {
  return std::ranges::any_of(graph.flat().nodes, [&](const FlatGraph::Node& node) {
    return node.kind == FlatGraph::Kind::kOp && LayerOf(node.path, run) == layer;
  });
}

// A count, such as an accuracy, can meet its like by chance. So several results are followed.
std::optional<Culprit> FirstLoneOp(WatchedCall& call, const Outline& run,
                                   const std::vector<PairedValue>& failed,
                                   NamedValue Both<NamedValue>::*side, WatchedCall& other) {
  constexpr size_t kMostSymptoms = 4;
  std::optional<std::pair<int, ValueId>> first;
  for (const PairedValue& symptom :
       std::span(failed).first(std::min(failed.size(), kMostSymptoms))) {
    // A gradient also uses the values within each layer, which two sound graphs need not share.
    if (first && symptom.is_weight()) break;
    const auto found = FirstLoneValue(call, symptom.values.*side, other);
    if (found && (!first || found->first < first->first)) first = found;
  }
  if (!first) return std::nullopt;
  const Region region = RegionOf(call.evidence().flow(), first->second, [&](ValueId id) {
    return call.evidence().IsShown(id, Side::kBase) &&
           call.evidence().OpOf(id.step) != "ReadVariableOp";
  });
  Culprit culprit = DescribeCulprit(call.evidence(), region, region);
  culprit.covers = {culprit.node};
  culprit.kernels = {};
  culprit.scope = LayerOf(call.evidence().flow().NodeOf(first->second.step).path, run);
  // Eager ops have no scopes, but their variables have names.
  if (culprit.scope.empty() && !culprit.variables.empty())
    culprit.scope = LayerOf(culprit.variables.front(), {});
  culprit.is_confirmed = true;
  return culprit;
}

}  // namespace

std::optional<Parting> FindParting(const TwoRuns& runs, const TransplantResult::Failure& failure,
                                   const ExplainOptions& options) {
  if (failure.values.empty()) return std::nullopt;
  options.progress("watching every op of both graphs");
  const Both<Experiment> cut = IsolateTurns(runs, failure.pair, failure.turns, options.scratch);
  const auto watch = [&](Setup (*widen)(Setup)) {
    return AtOnce(
        [&] {
          return std::make_unique<WatchedCall>(cut.own, failure.turns.own, options,
                                               Unoptimised(widen(options.replay.setup)),
                                               "new values");
        },
        [&] {
          return std::make_unique<WatchedCall>(cut.base, failure.turns.base, options,
                                               Unoptimised(widen(options.base)), "old values");
        });
  };
  auto calls = watch(InFloat64);
  if (!calls.own->has_run() || !calls.base->has_run())
    calls = watch([](Setup setup) { return setup; });
  if (!calls.own->has_run() || !calls.base->has_run()) return std::nullopt;

  const RunPairs& pairs = runs.pairs;
  const auto in_new =
      FirstLoneOp(*calls.own, pairs.second, failure.values, &Both<NamedValue>::own, *calls.base);
  const auto in_old =
      FirstLoneOp(*calls.base, pairs.first, failure.values, &Both<NamedValue>::base, *calls.own);
  // Where the new graph leaves an op out, its own first lone value is the next layer's.
  const bool is_left_out =
      in_old && (!in_new || (in_new->scope != in_old->scope &&
                             HasLayer(calls.base->graph(), pairs.first, in_new->scope) &&
                             !HasOpInLayer(calls.own->graph(), pairs.second, *in_old)));
  const std::optional<Culprit>& found = is_left_out ? in_old : in_new;
  if (!found) return std::nullopt;
  Explanation placed{
      .call = is_left_out ? pairs.First(failure.pair).id : pairs.Second(failure.pair).id,
      .culprit = found};
  AddUserTerms(*(is_left_out ? runs.first : runs.second)(), placed);
  Parting parting{*found, is_left_out, placed.call};
  parting.culprit.source_line = placed.culprit ? placed.culprit->source_line : "";
  return parting;
}

}  // namespace tfreplay
