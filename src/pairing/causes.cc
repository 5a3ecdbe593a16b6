#include "pairing/causes.h"

#include <fmt/core.h>

#include <cmath>

#include "core/dtype.h"
#include "pairing/alignment.h"
#include "pairing/dataset_changes.h"
#include "pairing/run_inputs.h"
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

class InputTally {
 public:
  explicit InputTally(Causes& causes) : causes_(causes) {}

  void Add(const Sketch& call, Origin origin, const std::vector<Tensor>& first,
           const std::vector<Tensor>& second, TensorOrder order) {
    const IndexPairs pairs = PairInputs(first, second, order);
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
  std::set<Role> not_of_rows;   // Roles with a differing input that is not a batch of rows.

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
    const std::vector<size_t> hashes = RowHashes(inputs.Of(call));
    all.in_any_order += HashInAnyOrder(hashes);
    for (const size_t row : hashes) all.in_order = MixHashes(all.in_order, row);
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
      const std::vector<Tensor> given = ours.Of(a);
      tally.Add(a, origin, given, Regrouped(theirs.Of(b), given), runs.OrderIn(pair));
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

}  // namespace

Causes FindCauses(const RunPairs& runs, Recording& first, Recording& second) {
  DatasetChanges datasets = FindDatasetChanges(runs.first, runs.second);
  Causes causes{.dataset_changes = std::move(datasets.changes),
                .dataset_functions_draw = datasets.functions_draw};
  FindWeightChanges(runs, causes);
  FindInputChanges(runs, first, second, causes);
  return causes;
}

void Moments::Add(const Tensor& tensor) {
  if (!IsRealNumber(tensor.dtype())) return;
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

}  // namespace tfreplay
