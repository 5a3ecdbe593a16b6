#include "explain/suspect.h"

#include <set>

#include "core/assertion.h"

namespace tfreplay {
namespace {

constexpr size_t kCutsAtOnce = 8;
constexpr int kMostShrinkingRounds = 8;

std::vector<Suspect> SmallerThan(const Region& region, Evidence& evidence) {
  Dataflow& flow = evidence.flow();
  std::vector<ValueId> cuts;
  for (const ValueId value : region.interior) {
    const CallGraph::Facts& facts = flow.FactsOf(value.step);
    const bool is_value = value.slot < 0 || (value.slot < std::ssize(facts.outputs) &&
                                             !IsHandle(facts.outputs[value.slot].dtype));
    if (is_value && evidence.OpOf(value.step) != "Const") cuts.push_back(value);
  }
  const std::set<ValueId> inputs(region.inputs.begin(), region.inputs.end());
  std::set<ValueId> more_inputs = inputs;
  std::vector<Suspect> smaller;
  for (size_t i = 0; i < cuts.size(); ++i) {
    const ValueId cut = cuts[i];
    if (!flow.FactsOf(cut.step).is_constant &&
        (evidence.IsShown(cut, Side::kBase) || evidence.IsShown(cut, Side::kOwn)))
      more_inputs.insert(cut);
    if ((i + 1) * kCutsAtOnce / (cuts.size() + 1) == i * kCutsAtOnce / (cuts.size() + 1)) continue;
    smaller.push_back({RegionOf(flow, cut, [&](ValueId id) { return inputs.contains(id); })});
    smaller.push_back(
        {RegionOf(flow, region.result, [&](ValueId id) { return more_inputs.contains(id); })});
  }
  std::erase_if(smaller,
                [&](const Suspect& one) { return one.region.steps.size() >= region.steps.size(); });
  std::ranges::stable_sort(smaller, {}, [](const Suspect& one) { return one.region.steps.size(); });
  return smaller;
}

}  // namespace

void RunAlone(std::span<Suspect> suspects, Evidence& evidence, Laboratory& laboratory) {
  std::vector<Fragment> fragments;
  for (const Suspect& suspect : suspects) {
    if (suspect.region.can_run_alone) fragments.push_back(BuildFragment(evidence, suspect.region));
  }
  std::vector<Both<Outcome>> outcomes = laboratory.Run(fragments);
  TFREPLAY_ASSERT(outcomes.size() == fragments.size());
  for (size_t i = 0; Suspect & suspect : suspects) {
    if (suspect.region.can_run_alone) suspect.alone = std::move(outcomes[i++]);
  }
}

Suspect Shrink(Suspect suspect, const StillShows& shows, Evidence& evidence,
               Laboratory& laboratory) {
  for (int round = 0; round < kMostShrinkingRounds; ++round) {
    std::vector<Suspect> smaller = SmallerThan(suspect.region, evidence);
    RunAlone(smaller, evidence, laboratory);
    const auto best = std::ranges::find_if(
        smaller, [&](const Suspect& one) { return one.alone && shows(*one.alone); });
    if (best == smaller.end()) break;
    suspect = std::move(*best);
  }
  return suspect;
}

std::vector<Tensor> ResultsWith(const Region& region,
                                const std::vector<std::pair<ValueId, Tensor>>& changes,
                                const Setup& setup, Evidence& evidence, Laboratory& laboratory) {
  constexpr size_t kMostSteps = 3000;  // Over all copies, since TensorFlow optimises each one.
  if (!region.can_run_alone || region.steps.size() * changes.size() > kMostSteps) return {};
  std::vector<Fragment> fragments(changes.size() + 1, BuildFragment(evidence, region));
  for (size_t i = 1; const auto& [id, value] : changes) {
    const auto input = std::ranges::find(region.inputs, id);
    if (input != region.inputs.end()) fragments[i].run.feeds[input - region.inputs.begin()] = value;
    ++i;
  }
  std::vector<Tensor> results;
  for (const Outcome& outcome : laboratory.RunOn(setup, fragments, "changed inputs"))
    results.push_back(ResultOf(outcome));
  return results;
}

std::vector<int> WorkingSteps(const Region& region, Dataflow& flow) {
  std::vector<int> steps;
  for (const int step : region.steps) {
    const std::string& op = flow.NodeOf(step).definition->op();
    if (step == region.result.step || (op != "Const" && op != "ReadVariableOp" && op != "Identity"))
      steps.push_back(step);
  }
  return steps;
}

}  // namespace tfreplay
