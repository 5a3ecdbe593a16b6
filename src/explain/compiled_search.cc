#include "explain/compiled_search.h"

#include "base/text.h"

namespace tfreplay {

bool CompiledSearch::IsInside(ValueId id) const {
  const Step& step = evidence_.flow().At(id.step);
  return step.kind == Step::Kind::kOp &&
         evidence_.flow().call().node(step.node).path.starts_with(scope_);
}

bool CompiledSearch::IsInput(ValueId id) {
  const bool can_run = IsInside(id) && evidence_.flow().FactsOf(id.step).is_self_contained;
  // A constant outside the function is an argument to it, which XLA does not fold.
  return (!can_run || given_.contains(id)) && evidence_.IsShown(id, Side::kBase);
}

Region CompiledSearch::Union(const std::vector<ValueId>& results) {
  Region whole;
  std::set<int> steps;
  std::set<ValueId> inputs;
  for (const ValueId result : results) {
    const Region one = RegionOf(evidence_.flow(), result, [&](ValueId id) { return IsInput(id); });
    if (!one.can_run_alone) continue;
    whole.other_results.push_back(result);
    for (const int step : one.steps) {
      if (steps.insert(step).second) whole.steps.push_back(step);
    }
    inputs.insert(one.inputs.begin(), one.inputs.end());
  }
  whole.inputs.assign(inputs.begin(), inputs.end());
  return whole;
}

// Its results are all the values that the rest of the region takes from it, the latest first.
Region CompiledSearch::Beginning(const Region& whole, size_t steps) {
  Dataflow& flow = evidence_.flow();
  Region part{.steps = {whole.steps.begin(), whole.steps.begin() + static_cast<ptrdiff_t>(steps)}};
  std::set<ValueId> live(whole.other_results.begin(), whole.other_results.end());
  std::set<ValueId> taken;
  for (size_t i = 0; i < whole.steps.size(); ++i) {
    for (const auto& input : flow.At(whole.steps[i]).inputs) {
      if (input) (i < steps ? taken : live).insert(*input);
    }
  }
  std::ranges::copy_if(whole.inputs, std::back_inserter(part.inputs),
                       [&](ValueId id) { return taken.contains(id); });
  for (auto step = part.steps.rbegin(); step != part.steps.rend(); ++step) {
    const CallGraph::Facts& facts = flow.FactsOf(*step);
    for (auto id = live.lower_bound({*step, INT32_MIN}); id != live.end() && id->step == *step;
         ++id) {
      const bool is_list = id->slot >= 0 && id->slot < std::ssize(facts.outputs) &&
                           IsHandle(facts.outputs[id->slot].dtype);
      if (!is_list && evidence_.OpOf(*step) != "Const" && !given_.contains(*id))
        part.other_results.push_back(*id);
    }
  }
  if (part.other_results.empty()) return {};
  part.result = part.other_results.front();
  part.other_results.erase(part.other_results.begin());
  return part;
}

std::optional<size_t> CompiledSearch::DifferingResult(const Both<Outcome>& alone) const {
  // XLA words its errors in its own way, so only a failure on one side counts.
  if (is_about_failure_ && HasFailed(alone.own) != HasFailed(alone.base)) return 0;
  const std::vector<Tensor>& own = alone.own.response.outputs;
  const std::vector<Tensor>& base = alone.base.response.outputs;
  for (size_t i = 0; i < std::min(own.size(), base.size()); ++i) {
    const Both<Tensor> values{own[i], base[i]};
    if (AssessInner(values, options_.replay).agreement() > Agreement::kClose) return i;
  }
  return std::nullopt;
}

std::optional<ValueId> CompiledSearch::DifferingValueOf(const Region& region) {
  if (region.steps.empty()) return std::nullopt;
  options_.progress("compiling " + Count(region.steps.size(), "op"));
  Suspect suspect{region};
  RunAlone({&suspect, 1}, evidence_, laboratory_);
  const std::optional<size_t> index =
      suspect.alone ? DifferingResult(*suspect.alone) : std::nullopt;
  if (!index) return std::nullopt;
  return *index == 0 ? region.result : region.other_results.at(*index - 1);
}

std::optional<ValueId> CompiledSearch::FirstDifferingValue(const Region& whole) {
  size_t agreeing = 0;
  size_t differing = whole.steps.size();
  std::optional<ValueId> first = DifferingValueOf(Beginning(whole, differing));
  while (first && differing - agreeing > 1) {
    const size_t middle = (agreeing + differing) / 2;
    const std::optional<ValueId> value = DifferingValueOf(Beginning(whole, middle));
    (value ? differing : agreeing) = middle;
    if (value) first = value;
  }
  return first;
}

std::optional<Location> CompiledSearch::GrowBack(ValueId value) {
  const StillShows shows = [&](const Both<Outcome>& alone) {
    return DifferingResult(alone).has_value();
  };
  std::set<ValueId> passed;
  const auto region = [&] {
    return RegionOf(evidence_.flow(), value, [&](ValueId id) {
      return IsInput(id) || (evidence_.IsComparable(id) && !passed.contains(id));
    });
  };
  for (size_t layers = 1;; layers *= 2) {
    Suspect suspect{region()};
    options_.progress("compiling " + evidence_.NameOf(value) + " with the ops before it");
    RunAlone({&suspect, 1}, evidence_, laboratory_);
    if (suspect.alone && shows(*suspect.alone)) {
      suspect = Shrink(std::move(suspect), shows, evidence_, laboratory_);
      return Location{suspect.region, suspect, true};
    }
    for (size_t layer = 0; layer < layers; ++layer) {
      const std::vector<ValueId> inputs = region().inputs;
      passed.insert(inputs.begin(), inputs.end());
    }
    if (region().steps.size() == suspect.region.steps.size()) return std::nullopt;
  }
}

std::optional<Location> CompiledSearch::Locate(std::vector<ValueId> symptoms) {
  // A loop is compiled unrolled, and XLA takes minutes over a longer graph.
  constexpr size_t kMostSteps = 30'000;
  // The function may have run more than once, or hold ops that cannot run alone.
  constexpr int kMostPieces = 8;
  for (int piece = 0; piece < kMostPieces && !symptoms.empty(); ++piece) {
    const Region whole = Union(NearestAtHand(
        evidence_.flow(), symptoms, [&](ValueId id) { return IsInside(id) && !IsInput(id); }));
    if (whole.steps.size() > kMostSteps) return std::nullopt;
    if (const auto value = FirstDifferingValue(whole)) return GrowBack(*value);
    symptoms = whole.inputs;
  }
  has_agreed_ = true;
  return std::nullopt;
}

}  // namespace tfreplay
