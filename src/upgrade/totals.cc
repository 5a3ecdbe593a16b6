#include "upgrade/totals.h"

#include <fmt/core.h>

#include "core/dtype.h"

namespace tfreplay {
namespace {

constexpr const char* kAverages = "the optimiser's average of a weight";

struct Total {
  std::string name;
  const Variable* variable;
  bool holds_data;
};
using Totals = std::vector<Total>;

// A training step's larger state is the optimiser's, which shows in the weights that it moves. But
// the averages of `use_ema` move none until training ends.
Totals TotalsOf(const Outline& run, const Sketch& call, const Turn& turn) {
  Totals totals;
  for (const CallFlow::Use& use : call.flow->uses) {
    const Variable* total = use.is_state ? turn.After(use.variable) : nullptr;
    if (total == nullptr || !total->is_written || !total->value.has_value() ||
        (!IsFloating(total->value.dtype()) && !use.holds_data()))
      continue;
    const auto known = std::ranges::find(run.variables, use.variable, &OutlinedVariable::state);
    if (known == run.variables.end()) continue;
    if (call.role() != Role::kTraining || total->value.shape().empty()) {
      totals.push_back({known->label, total, use.holds_data()});
    } else if (known->label.starts_with("average/") || known->label.ends_with("_average")) {
      totals.push_back({kAverages, total, use.holds_data()});
    }
  }
  std::ranges::stable_sort(totals, {}, [](const Total& total) { return total.variable->handle; });
  return totals;
}

std::vector<Tensor> ValuesOf(const Totals& totals) {
  std::vector<Tensor> values;
  values.reserve(totals.size());
  for (const Total& total : totals) values.push_back(total.variable->value);
  return values;
}

enum class Match { kInOrder, kNearest, kGuess };

// Returns those that found no partner.
Both<Totals> PairTotals(Both<Totals> totals, Match match, PairedValues& paired) {
  const ResultOrder order = match == Match::kInOrder ? ResultOrder::kFixed : ResultOrder::kNone;
  for (const auto& [i, j] : PairResults(ValuesOf(totals.base), ValuesOf(totals.own), order)) {
    const std::string& name = totals.base[i].name;
    const Variable& base = *totals.base[i].variable;
    const Variable& own = *totals.own[j].variable;
    if (match == Match::kGuess && base.value.shape() != own.value.shape()) continue;
    const auto named = [&](const Variable& total, const Tensor& value) {
      return NamedValue{NamedValue::Kind::kVariable, name, value, total.state.name};
    };
    paired.values.push_back(
        {.name = i == 0 ? name : fmt::format("{} ({})", name, i + 1),
         .values = {named(own, FittedTo(base.value, own.value)), named(base, base.value)},
         .is_guess = match == Match::kGuess});
    totals.base[i].variable = totals.own[j].variable = nullptr;
  }
  for (Totals* side : {&totals.own, &totals.base})
    std::erase_if(*side, [](const Total& total) { return total.variable == nullptr; });
  return totals;
}

}  // namespace

void AddTotals(const RunPairs& runs, const CallPair& pair, const Both<Turn>& turns,
               PairedValues& paired) {
  std::map<std::string, Both<Totals>> by_name;
  for (const Total& own : TotalsOf(runs.second, runs.Second(pair), turns.own))
    by_name[own.name].own.push_back(own);
  for (const Total& base : TotalsOf(runs.first, runs.First(pair), turns.base))
    by_name[base.name].base.push_back(base);
  paired.has_lone_results |= by_name[kAverages].own.size() != by_name[kAverages].base.size();
  Both<Totals> lone;
  for (const auto& [name, totals] : by_name) {
    const Match match = totals.own.size() == totals.base.size() ? Match::kInOrder : Match::kNearest;
    const Both<Totals> left = PairTotals(totals, match, paired);
    std::ranges::copy_if(left.own, std::back_inserter(lone.own), &Total::holds_data);
    std::ranges::copy_if(left.base, std::back_inserter(lone.base), &Total::holds_data);
  }
  // Each Keras keeps sums of its own, which show in the weights or in the metrics that it returns.
  const Sketch& call = runs.First(pair);
  if (!runs.have_same_keras() && (call.role() == Role::kTraining || !call.flow->results.empty()))
    return;
  for (const Total& total : PairTotals(lone, Match::kGuess, paired).base)
    paired.lone_totals.push_back(total.name);
}

}  // namespace tfreplay
