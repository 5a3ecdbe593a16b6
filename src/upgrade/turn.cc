#include "upgrade/turn.h"

#include <fmt/core.h>

#include "compare/isolation.h"
#include "core/dtype.h"
#include "upgrade/totals.h"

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
    // Which ops of a loop's last, broken iteration ran is a matter of timing.
    if ((value.kind == NamedValue::Kind::kHandedOut && outcome.response.status.ok()) ||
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
                                       has_stretch ? TensorOrder::kNone : TensorOrder::kFixed);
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

}  // namespace

const Variable* Turn::Before(const std::string& state) const {
  return FindState(start.variables, state);
}

const Variable* Turn::After(const std::string& state) const {
  const Variable* written = FindState(outcome.written, state);
  return written != nullptr ? written : Before(state);
}

void Turn::TakeOutputsOf(Outcome opening, const Sketch& call) {
  for (NamedValue& value : opening.values)
    value.index += call.is_stretch ? static_cast<int>(outcome.response.outputs.size()) : 0;
  if (!outcome.unanswered) outcome.unanswered = std::move(opening.unanswered);
  if (!outcome.doubt) outcome.doubt = std::move(opening.doubt);
  if (call.is_stretch && outcome.response.status.ok())
    outcome.response.status = opening.response.status;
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
