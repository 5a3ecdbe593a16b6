#include "upgrade/turn.h"

#include <fmt/core.h>

#include "compare/isolation.h"
#include "core/dtype.h"

namespace tfreplay {
namespace {

const Variable* FindState(const std::vector<Variable>& variables, const std::string& state) {
  const auto found =
      std::ranges::find_if(variables, [&](const Variable& one) { return one.state.name == state; });
  return found != variables.end() ? &*found : nullptr;
}

// A stretch also returns the counters and the shapes that the program read.
std::vector<NamedValue> ResultsOf(const Sketch& call, const Outcome& outcome) {
  std::vector<NamedValue> results;
  for (const NamedValue& value : outcome.values) {
    const bool is_computed =
        !call.is_stretch || std::ranges::count(call.flow->results, value.index) > 0;
    if (value.kind == NamedValue::Kind::kHandedOut ||
        (value.kind == NamedValue::Kind::kOutput && is_computed))
      results.push_back(value);
  }
  return results;
}

std::vector<Tensor> TensorsOf(const std::vector<NamedValue>& values) {
  std::vector<Tensor> tensors(values.size());
  std::ranges::transform(values, tensors.begin(), &NamedValue::value);
  return tensors;
}

void AddResults(const Both<const Sketch*>& calls, const Both<Turn>& turns, PairedValues& paired) {
  const std::vector<NamedValue> base = ResultsOf(*calls.base, turns.base.outcome);
  const std::vector<NamedValue> own = ResultsOf(*calls.own, turns.own.outcome);
  const bool has_stretch = calls.base->is_stretch || calls.own->is_stretch;
  const IndexPairs pairs = PairResults(TensorsOf(base), TensorsOf(own),
                                       has_stretch ? ResultOrder::kNone : ResultOrder::kFixed);
  for (const auto& [i, j] : pairs) {
    const bool is_named = !calls.base->is_eager || base[i].kind == NamedValue::Kind::kHandedOut;
    paired.values.push_back({is_named           ? base[i].name
                             : base.size() == 1 ? "output"
                                                : fmt::format("output {}", i),
                             {own[j], base[i]}});
  }
  paired.has_lone_results = HasLoneResults(pairs, {base.size(), calls.base->is_stretch},
                                           {own.size(), calls.own->is_stretch});
}

using Totals = std::vector<const Variable*>;

constexpr const char* kAverages = "the optimiser's average of a weight";
constexpr const char* kRenamed = "";

// A training step's larger state is the optimiser's, which shows in the weights that it moves. But
// the averages of `use_ema` move none until training ends.
std::map<std::string, Totals> TotalsByName(const Outline& run, const Sketch& call,
                                           const Turn& turn) {
  std::map<std::string, Totals> totals;
  for (const CallFlow::Use& use : call.flow->uses) {
    const Variable* total = use.is_state ? FindState(turn.outcome.written, use.variable) : nullptr;
    if (total == nullptr || !total->value.has_value() ||
        (!IsFloating(total->value.dtype()) && !use.holds_data()))
      continue;
    const auto known = std::ranges::find(run.variables, use.variable, &OutlinedVariable::state);
    if (known == run.variables.end()) continue;
    if (call.role() != Role::kTraining || total->value.shape().empty()) {
      totals[known->label].push_back(total);
    } else if (known->label.starts_with("average/") || known->label.ends_with("_average")) {
      totals[kAverages].push_back(total);
    }
  }
  for (auto& [name, group] : totals) std::ranges::stable_sort(group, {}, &Variable::handle);
  return totals;
}

std::vector<Tensor> TensorsOf(const Totals& totals) {
  std::vector<Tensor> tensors(totals.size());
  std::ranges::transform(totals, tensors.begin(), &Variable::value);
  return tensors;
}

// Where one run has more of them, each of the other's goes with the nearest.
void AddTotalsCalled(const std::string& name, const Both<Totals>& totals, PairedValues& paired) {
  const ResultOrder order = totals.own.size() == totals.base.size() && name != kRenamed
                                ? ResultOrder::kFixed
                                : ResultOrder::kNone;
  for (const auto& [i, j] : PairResults(TensorsOf(totals.base), TensorsOf(totals.own), order)) {
    const Variable& base = *totals.base[i];
    const std::string label = name == kRenamed ? base.label() : name;
    const auto named = [&](const Variable& total, const Tensor& value) {
      return NamedValue{NamedValue::Kind::kVariable, label, value, total.state.name};
    };
    const Variable& own = *totals.own[j];
    paired.values.push_back(
        {.name = i == 0 ? label : fmt::format("{} ({})", label, i + 1),
         .values = {named(own, FittedTo(base.value, own.value)), named(base, base.value)},
         .is_guess = name == kRenamed});
  }
}

// Both runs have added up the same batches, so sums and metrics of one name must agree.
void AddTotals(const RunPairs& runs, const CallPair& pair, const Both<Turn>& turns,
               PairedValues& paired) {
  std::map<std::string, Both<Totals>> groups;
  for (auto& [name, own] : TotalsByName(runs.second, runs.Second(pair), turns.own))
    groups[name].own = std::move(own);
  for (auto& [name, base] : TotalsByName(runs.first, runs.First(pair), turns.base))
    groups[name].base = std::move(base);
  paired.has_lone_results |= groups[kAverages].own.size() != groups[kAverages].base.size();
  Both<Totals> renamed;
  for (const auto& [name, totals] : groups) {
    AddTotalsCalled(name, totals, paired);
    if (totals.base.empty()) std::ranges::copy(totals.own, std::back_inserter(renamed.own));
    if (totals.own.empty()) std::ranges::copy(totals.base, std::back_inserter(renamed.base));
  }
  // Each Keras's optimisers keep scalars of their own, whose effect shows in the weights.
  if (runs.First(pair).role() != Role::kTraining) AddTotalsCalled(kRenamed, renamed, paired);
}

}  // namespace

const Variable* Turn::Before(const std::string& state) const {
  return FindState(start.variables, state);
}

const Variable* Turn::After(const std::string& state) const {
  const Variable* written = FindState(outcome.written, state);
  return written != nullptr ? written : Before(state);
}

void Turn::TakeOutputsOf(Outcome opening) {
  if (!outcome.unanswered) outcome.unanswered = std::move(opening.unanswered);
  outcome.values.insert(outcome.values.begin(), opening.values.begin(), opening.values.end());
}

PairedValues PairValuesOf(const RunPairs& runs, const CallPair& pair, const Both<Turn>& turns) {
  PairedValues paired;
  AddResults({&runs.Second(pair), &runs.First(pair)}, turns, paired);
  for (const auto& [i, j] : pair.weights->pairs) {
    const Weight& base_weight = (*runs.First(pair).weights)[i];
    const OutlinedVariable& base = runs.first.variables[base_weight.variable];
    const OutlinedVariable& own = runs.second.variables[(*runs.Second(pair).weights)[j].variable];
    const Both<const Variable*> after{turns.own.After(own.state), turns.base.After(base.state)};
    if (after.own == nullptr || after.base == nullptr ||
        (!after.own->is_written && !after.base->is_written))
      continue;
    const auto named = [](const OutlinedVariable& variable, const Variable& last) {
      return NamedValue{NamedValue::Kind::kVariable, variable.label, last.value, variable.state};
    };
    PairedValue& value = paired.values.emplace_back(
        PairedValue{base.label, {named(own, *after.own), named(base, *after.base)}});
    if (!base_weight.is_assigned_inside)
      value.start = {turns.base.Before(base.state)->value, turns.own.Before(own.state)->value};
  }
  AddTotals(runs, pair, turns, paired);
  return paired;
}

Both<Experiment> IsolateTurns(const TwoRuns& runs, const CallPair& pair, const Both<Turn>& turns,
                              const fs::path& folder) {
  const auto isolate = [&](TwoRuns::Run run, const Sketch& call, const Turn& turn,
                           const char* name) {
    return IsolateCall(*runs.Transplanted(run), turn.start, EarlierCalls::kFew, folder / name,
                       call.opened_by);
  };
  return AtOnce(
      [&] {
        return isolate(TwoRuns::Run::kSecond, runs.pairs.Second(pair), turns.own, "new call");
      },
      [&] {
        return isolate(TwoRuns::Run::kFirst, runs.pairs.First(pair), turns.base, "old call");
      });
}

Setup InFloat64(Setup setup) {
  setup.settings["precision"] = "float64";
  return setup;
}

}  // namespace tfreplay
