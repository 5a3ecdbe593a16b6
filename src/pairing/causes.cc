#include "pairing/causes.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "core/dtype.h"
#include "pairing/alignment.h"
#include "pairing/op_classes.h"
#include "pairing/working_nodes.h"
#include "proto/graph.pb.h"
#include "replay/difference.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

std::optional<WeightChange::How> HowWeightsDiffer(const Held& a, const Held& b) {
  using enum WeightChange::How;
  const bool has_values = a.value != 0 && b.value != 0;
  if (has_values && a.value == b.value) return std::nullopt;
  if (a.origin != b.origin) return kOtherSource;
  if (a.origin == Origin::kDrawn && a.seeds != b.seeds) return kOtherSeed;
  if (a.origin == Origin::kDrawn && a.recipe != b.recipe) return kOtherInitialiser;
  return a.origin == Origin::kGiven && has_values ? std::optional(kOtherValue) : std::nullopt;
}

void FindWeightChanges(const RunPairs& runs, Causes& causes) {
  std::set<const WeightPairs*> seen;
  std::set<size_t> changed;
  std::set<Role> in_doubt;
  for (const CallPair& pair : runs.calls) {
    if (!seen.insert(pair.weights.get()).second) continue;
    const Sketch& call = runs.First(pair);
    if (!pair.weights->pairs.empty()) causes.have_same_weights.insert(call.role());
    for (const auto& [i, j] : pair.weights->pairs) {
      const Weight& ours = (*call.weights)[i];
      const Held& a = *ours.held;
      const Weight& theirs = (*runs.Second(pair).weights)[j];
      const Held& b = *theirs.held;
      const auto how = HowWeightsDiffer(a, b);
      const bool is_same =
          (a.value != 0 && a.value == b.value) || (a.recipe != 0 && a.recipe == b.recipe);
      if (!is_same) in_doubt.insert(call.role());
      if (how && changed.insert(ours.variable).second)
        causes.weights.push_back({runs.first.variables[ours.variable].label,
                                  *how,
                                  call.id,
                                  {a.origin, b.origin},
                                  ours.is_assigned_inside || theirs.is_assigned_inside});
    }
  }
  for (const Role role : in_doubt) causes.have_same_weights.erase(role);
}

struct FlatFunction {
  std::string label;
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  FlatGraph flat;
  bool draws = false;
};

// Each Keras writes the functions that slice arrays into batches in its own way.
bool SlicesArraysForKeras(const std::string& label) {
  return std::ranges::any_of(
      std::array{"_permutation_", "_slice_batch_indices_", "_grab_batch_"},
      [&](const char* name) { return label.find(name) != std::string::npos; });
}

// Those that leave their elements as they are, and Keras's own, are left out.
std::vector<FlatFunction> ComputingFunctions(const Outline& run, std::vector<AlignmentKey>& keys) {
  std::vector<FlatFunction> functions;
  std::set<size_t> seen;
  for (const DatasetFunction& function : run.dataset_functions) {
    FlatFunction own{function.label};
    tf::GraphDef parsed;
    if (!parsed.ParseFromString(function.graph)) continue;
    own.graph->Add(std::move(parsed), Graph::LargeConstants::kKeep);
    own.flat = Flatten(*own.graph, run.ops, function.signature, CompiledCalls::kSpelledOut);
    own.draws = std::ranges::any_of(own.flat.nodes, [](const FlatGraph::Node& node) {
      return node.kind == FlatGraph::Kind::kOp && DrawsNumbers(node.definition->op());
    });
    size_t ops = 0;
    for (const int node : WorkingNodes(own.flat)) {
      const std::string& op = own.flat.nodes[node].definition->op();
      if (!SlicesArraysForKeras(function.label) && op != "ParseTensor" && !IsPipelineStage(op))
        ops = MixHashes(ops, std::hash<std::string>()(op));
    }
    const size_t name = std::hash<std::string>()(
        function.label.substr(0, function.label.find_last_not_of("0123456789")));
    if (ops == 0 || !seen.insert(MixHashes(ops, std::hash<std::string>()(function.label))).second)
      continue;
    keys.push_back({MixHashes(name, ops), name});
    functions.push_back(std::move(own));
  }
  return functions;
}

void FindDatasetChanges(const RunPairs& runs, Causes& causes) {
  std::vector<AlignmentKey> first_keys;
  std::vector<AlignmentKey> second_keys;
  const std::vector<FlatFunction> first = ComputingFunctions(runs.first, first_keys);
  const std::vector<FlatFunction> second = ComputingFunctions(runs.second, second_keys);
  // Threads invoke a pipeline's functions in no fixed order, so equal ones are paired first.
  std::vector<bool> is_taken(second.size());
  std::vector<std::optional<size_t>> partners(first.size());
  for (const auto part : {&AlignmentKey::exact, &AlignmentKey::rough}) {
    for (size_t i = 0; i < first.size(); ++i) {
      for (size_t j = 0; j < second.size() && !partners[i]; ++j) {
        if (!is_taken[j] && first_keys[i].*part == second_keys[j].*part)
          is_taken[partners[i].emplace(j)] = true;
      }
    }
  }
  causes.dataset_functions_draw = std::ranges::any_of(first, &FlatFunction::draws) ||
                                  std::ranges::any_of(second, &FlatFunction::draws);
  std::vector<GraphChange>& changes = causes.dataset_changes;
  for (size_t i = 0; i < first.size(); ++i) {
    const std::optional<size_t>& j = partners[i];
    if (!j) changes.push_back({first[i].label, "node", "a dataset's function", ""});
    if (!j) continue;
    std::ranges::move(
        FindGraphChanges({first[i].flat, runs.first.ops}, {second[*j].flat, runs.second.ops},
                         MatchNodes::kByStructure),
        std::back_inserter(changes));
  }
  for (size_t j = 0; j < second.size(); ++j) {
    if (!is_taken[j]) changes.push_back({second[j].label, "node", "", "a dataset's function"});
  }
}

class InputTally {
 public:
  explicit InputTally(Causes& causes) : causes_(causes) {}

  void Add(const Sketch& call, Origin origin, const std::vector<Tensor>& first,
           const std::vector<Tensor>& second) {
    const IndexPairs pairs = PairInputs(first, second);
    for (const auto& [i, j] : pairs) {
      const std::string name = fmt::format("input {}", i);
      const Tensor theirs = FittedTo(first[i], second[j]);
      const Tolerance tolerance = DefaultTolerance(theirs.dtype());
      const Comparison comparison = Compare(theirs, first[i], tolerance);
      if (comparison.agreement <= Agreement::kClose) {
        causes_.same_inputs[name].insert(call.id);
        continue;
      }
      const Shape& batch = first[pairs.front().first].shape();
      if (batch.empty() || first[i].shape().empty() || first[i].shape().front() != batch.front())
        not_of_rows.insert(call.role());
      const auto [place, is_new] = places_.try_emplace({call.role(), origin, i}, origins.size());
      if (is_new) {
        origins.push_back(origin);
        causes_.inputs.push_back({.role = call.role(),
                                  .difference = DescribeDifference(call.id, name, first[i], theirs,
                                                                   comparison, tolerance)});
      }
      InputChange& change = causes_.inputs[place->second];
      // Random labels are often equal by chance.
      if (IsFloating(theirs.dtype())) change.calls.push_back(call.id);
      change.moments.first.Add(first[i]);
      change.moments.second.Add(theirs);
    }
  }

  std::vector<Origin> origins;  // Of each change.
  std::set<Role> not_of_rows;   // More than the rows of batches has differed.

 private:
  Causes& causes_;
  std::map<std::tuple<Role, Origin, size_t>, size_t> places_;
};

// Hashes of all the rows that the calls of one role got.
struct Rows {
  size_t in_any_order = 0;
  size_t in_order = 0;
};

std::map<Role, Rows> RowsByRole(const Outline& run, Recording& source) {
  std::map<Role, Rows> rows;
  RunInputs inputs(source);
  for (const Sketch& call : run.calls) {
    if (!call.computes()) continue;
    Rows& all = rows[call.role()];
    for (const size_t row : RowHashes(inputs.Of(call))) {
      all.in_any_order += row * (row | 1);
      all.in_order = MixHashes(all.in_order, row);
    }
  }
  return rows;
}

bool DatasetsDifferByChance(const RunPairs& runs, const Causes& causes) {
  return runs.first.datasets_draw && runs.second.datasets_draw && !runs.first.datasets_run_python &&
         runs.first.dataset_sources == runs.second.dataset_sources &&
         causes.dataset_changes.empty();
}

void FindInputChanges(const RunPairs& runs, Recording& first, Recording& second, Causes& causes) {
  InputTally tally(causes);
  {
    RunInputs ours(first);
    RunInputs theirs(second);
    bool has_run_model = false;
    for (const CallPair& pair : runs.calls) {
      const Sketch& a = runs.First(pair);
      const Sketch& b = runs.Second(pair);
      if (!a.computes()) continue;
      Origin origin = std::max(a.input_origin, b.input_origin);
      // What a program computes after its model has often come through NumPy.
      if (a.role() == Role::kCompute && origin == Origin::kGiven && has_run_model &&
          runs.first.draws)
        origin = Origin::kTrained;
      has_run_model |= a.role() >= Role::kInference;
      tally.Add(a, origin, ours.Of(a), theirs.Of(b));
    }
  }
  if (causes.inputs.empty()) return;
  std::map<Role, Rows> first_rows = RowsByRole(runs.first, first);
  std::map<Role, Rows> second_rows = RowsByRole(runs.second, second);
  for (size_t i = 0; InputChange & change : causes.inputs) {
    using enum InputChange::How;
    const Origin origin = tally.origins[i++];
    const bool is_chance = origin >= Origin::kDrawn ||
                           (origin == Origin::kPipeline && DatasetsDifferByChance(runs, causes));
    const bool has_same_rows =
        !tally.not_of_rows.contains(change.role) &&
        first_rows[change.role].in_any_order == second_rows[change.role].in_any_order;
    change.is_reordered = first_rows[change.role].in_order != second_rows[change.role].in_order;
    change.may_be_only_shuffled = origin == Origin::kPipeline && !causes.dataset_functions_draw;
    change.how = has_same_rows ? kOtherOrder : is_chance ? kByChance : kOtherValues;
  }
}

bool IsFar(const InputChange& change) {
  return change.moments.first.IsFarFrom(change.moments.second);
}

std::string WeightText(const WeightChange& change) {
  switch (change.how) {
    case WeightChange::How::kOtherSeed:
      return "the initial weights differ: the initialiser has another seed for ";
    case WeightChange::How::kOtherInitialiser:
      return "the initial weights differ: other ops draw them for ";
    case WeightChange::How::kOtherValue:
      return "the weights differ: the program gives other values to ";
    default:
      return fmt::format(
          "the weights differ: these are {} in the first run, and {} in the second: ",
          OriginText(change.origins.first), OriginText(change.origins.second));
  }
}

}  // namespace

std::vector<Tensor> RunInputs::Of(const Sketch& call) {
  while (const auto next = reader_.Next()) {
    if (!RunsGraph(next->begin.request.kind)) continue;
    const std::vector<OutsideValue> taken = taken_.TakeFor(next->begin.id);
    if (next->begin.id == call.id) return InputsOf(next->begin.request, taken, *call.flow);
  }
  return {};
}

Causes FindCauses(const RunPairs& runs, Recording& first, Recording& second) {
  Causes causes;
  FindDatasetChanges(runs, causes);
  FindWeightChanges(runs, causes);
  FindInputChanges(runs, first, second, causes);
  return causes;
}

void Moments::Add(const Tensor& tensor) {
  if (DTypeSize(tensor.dtype()) == 0 || PartsPerElement(tensor.dtype()) > 1) return;
  rows += tensor.shape().empty() ? 1 : tensor.shape().front();
  for (const double number : Cast(tensor, DType::kFloat64).Values<double>()) {
    if (!std::isfinite(number)) continue;
    ++count;
    sum += number;
    sum_of_squares += number * number;
  }
}

// A row's numbers may all move together, so only the rows count as samples.
bool Moments::IsFarFrom(const Moments& other) const {
  constexpr int64_t kFewestRows = 16;
  constexpr double kStandardErrors = 8, kLeastShift = 0.5, kLargestRatio = 3;
  const auto spread_of = [](const Moments& one) {
    return std::sqrt(
        std::max(0.0, one.sum_of_squares / one.count - std::pow(one.sum / one.count, 2)));
  };
  if (std::min(rows, other.rows) < kFewestRows || count == 0 || other.count == 0) return false;
  const auto [narrow, wide] = std::minmax({spread_of(*this), spread_of(other)});
  const double shift = std::abs(sum / count - other.sum / other.count);
  return (narrow > 0 && wide > kLargestRatio * narrow) ||
         shift > wide * std::max(kLeastShift, kStandardErrors / std::sqrt(rows));
}

bool VariesToo(const InputChange& change, const Causes& others) {
  const std::string& name = change.difference.tensor;
  const auto same = others.same_inputs.find(name);
  const auto stays = [&](CallId call) { return same->second.contains(call); };
  if (same != others.same_inputs.end() && std::ranges::any_of(change.calls, stays)) return false;
  return std::ranges::any_of(others.inputs, [&](const InputChange& other) {
    return other.role == change.role && other.difference.tensor == name &&
           other.how != InputChange::How::kOtherOrder && (!IsFar(change) || IsFar(other));
  });
}

std::string_view OriginText(Origin origin) {
  return origin == Origin::kDrawn     ? "drawn at random"
         : origin == Origin::kTrained ? "trained"
                                      : "given or loaded";
}

std::string_view RoleName(Role role) {
  constexpr std::array<std::string_view, 6> kNames = {"bookkeeping", "writing",    "computation",
                                                      "inference",   "evaluation", "training"};
  return kNames.at(static_cast<size_t>(role));
}

std::vector<std::string> Describe(const Causes& causes) {
  std::vector<std::pair<std::string, std::vector<std::string>>> groups;
  for (const WeightChange& change : causes.weights) {
    const std::string text = WeightText(change);
    const auto same =
        std::ranges::find_if(groups, [&](const auto& group) { return group.first == text; });
    (same != groups.end() ? *same : groups.emplace_back(text, std::vector<std::string>()))
        .second.push_back(change.variable);
  }
  std::vector<std::string> sentences;
  sentences.reserve(groups.size() + causes.inputs.size());
  for (const auto& [text, variables] : groups) sentences.push_back(text + JoinSome(variables, 3));
  std::set<std::pair<Role, InputChange::How>> told;
  for (const InputChange& change : causes.inputs) {
    const InputChange::How how = change.how;
    const Role role = change.role;
    if (!told.emplace(role, how).second) continue;
    const bool is_order = how == InputChange::How::kOtherOrder;
    const char* weights = !causes.have_same_weights.contains(role) ? ""
                          : is_order                               ? "the same weights and "
                                                                   : "the same weights, but ";
    const char* what = is_order ? "the same rows, in another order or in other batches"
                       : how == InputChange::How::kByChance
                           ? "other inputs, which are left to chance"
                           : "other inputs";
    sentences.push_back(fmt::format("{} gets {}{}, from call {} on", RoleName(role), weights, what,
                                    Number(change.difference.call)));
  }
  return sentences;
}

}  // namespace tfreplay
