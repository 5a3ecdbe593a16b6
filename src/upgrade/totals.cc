#include "upgrade/totals.h"

#include <fmt/core.h>

#include "core/dtype.h"

namespace tfreplay {
namespace {

constexpr const char* kAverages = "the optimiser's average of a weight";

struct Total {
  std::string name;
  const Variable* variable;
  const CallFlow::Use* use;
};
using Totals = std::vector<Total>;

// An optimiser's slots are left out, since they show in the weights that they move. But
// the averages of `use_ema` move none until training ends.
Totals TotalsOf(const Outline& run, const Sketch& call, const Turn& turn) {
  Totals totals;
  for (const CallFlow::Use& use : call.flow->uses) {
    const Variable* total = use.is_state ? turn.After(use.variable) : nullptr;
    if (total == nullptr || !total->is_written || !total->value.has_value() ||
        (!IsFloating(total->value.dtype()) && !use.holds_data()))
      continue;
    const OutlinedVariable* known = run.FindVariable(call, use.variable);
    if (known == nullptr) continue;
    const bool may_be_optimisers = call.role() == Role::kTraining && !total->value.shape().empty();
    if (may_be_optimisers && known->is_average(use)) {
      totals.push_back({kAverages, total, &use});
    } else if (!may_be_optimisers || use.is_unshown_sum()) {
      totals.push_back({known->label, total, &use});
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
  const TensorOrder order = match == Match::kInOrder ? TensorOrder::kFixed : TensorOrder::kNone;
  for (const auto& [i, j] : PairResults(ValuesOf(totals.base), ValuesOf(totals.own), order)) {
    const std::string& name = totals.base[i].name;
    const Variable& base = *totals.base[i].variable;
    const Variable& own = *totals.own[j].variable;
    if (match == Match::kGuess && base.value.shape() != own.value.shape()) continue;
    const auto named = [&](const Variable& total, const Tensor& value) {
      return NamedValue{NamedValue::Kind::kVariable, name, value, total.state.name};
    };
    const bool is_first = std::ranges::count(paired.values, name, &PairedValue::name) == 0;
    paired.values.push_back(
        {.name = is_first ? name : fmt::format("{} ({})", name, i + 1),
         .values = {named(own, FittedTo(base.value, own.value)), named(base, base.value)},
         .is_total = true,
         .is_guess = match == Match::kGuess});
    totals.base[i].variable = totals.own[j].variable = nullptr;
  }
  for (Totals* side : {&totals.own, &totals.base})
    std::erase_if(*side, [](const Total& total) { return total.variable == nullptr; });
  return totals;
}

// Pairs those whose names end in the same `parts`, and returns the others.
Both<Totals> PairByName(const Both<Totals>& totals, size_t parts, PairedValues& paired) {
  std::map<std::string, Both<Totals>> by_name;
  for (const Total& own : totals.own) by_name[EndOfName(own.name, parts)].own.push_back(own);
  for (const Total& base : totals.base) by_name[EndOfName(base.name, parts)].base.push_back(base);
  Both<Totals> lone;
  for (const auto& [name, group] : by_name) {
    const bool is_alike = parts > 1 && group.own.size() == group.base.size();
    const Both<Totals> left =
        PairTotals(group, is_alike ? Match::kInOrder : Match::kNearest, paired);
    std::ranges::copy(left.own, std::back_inserter(lone.own));
    std::ranges::copy(left.base, std::back_inserter(lone.base));
  }
  return lone;
}

}  // namespace

void AddTotals(const RunPairs& runs, const CallPair& pair, const Both<Turn>& turns,
               PairedValues& paired) {
  const Both<Totals> all{TotalsOf(runs.second, runs.Second(pair), turns.own),
                         TotalsOf(runs.first, runs.First(pair), turns.base)};
  paired.has_lone_results |= std::ranges::count(all.own, kAverages, &Total::name) !=
                             std::ranges::count(all.base, kAverages, &Total::name);
  Both<Totals> lone = PairByName(all, SIZE_MAX, paired);
  // Each Keras keeps sums of its own. Those that reach a weight or a result are checked there.
  std::erase_if(lone.own, [](const Total& total) { return !total.use->holds_data(); });
  std::erase_if(lone.base, [&](const Total& total) {
    return runs.have_same_keras() ? !total.use->holds_data() : !total.use->is_unshown_sum();
  });
  for (const Total& total : PairTotals(PairByName(lone, 1, paired), Match::kGuess, paired).base)
    paired.lone_totals.push_back(total.name);
}

}  // namespace tfreplay
