#include "explain/region.h"

#include <set>

#include "core/assertion.h"

namespace tfreplay {

std::vector<ValueId> NearestAtHand(Dataflow& flow, std::vector<ValueId> values,
                                   const IsAtHand& is_at_hand) {
  std::vector<ValueId> found;
  std::set<ValueId> seen;
  while (!values.empty()) {
    const ValueId value = values.back();
    values.pop_back();
    if (flow.At(value.step).kind != Step::Kind::kOp || !seen.insert(value).second) continue;
    if (is_at_hand(value)) {
      found.push_back(value);
      continue;
    }
    const Step& step = flow.Expanded(value.step);
    for (const auto& input : step.inputs) {
      if (input) values.push_back(*input);
    }
    values.insert(values.end(), step.guards.begin(), step.guards.end());
  }
  return found;
}

Region RegionOf(Dataflow& flow, ValueId result, const IsAtHand& is_at_hand) {
  Region region{result};
  if (const Step::Kind kind = flow.At(result.step).kind; kind != Step::Kind::kOp) {
    region.inputs = {result};
    region.can_run_alone = kind >= Step::Kind::kFeed;
    return region;
  }
  std::set<int> entered = {result.step};
  std::set<ValueId> seen;
  std::vector<ValueId> guards;
  // Depth first, with a stack of our own: an unrolled loop is far deeper than the call stack.
  std::vector<std::pair<ValueId, size_t>> stack = {{result, 0}};
  while (!stack.empty()) {
    auto& [value, next] = stack.back();
    const Step& step = flow.Expanded(value.step);
    if (next == step.inputs.size()) {
      region.steps.push_back(value.step);
      if (value != result) region.interior.push_back(value);
      region.can_run_alone &= flow.call().facts(step.node).is_self_contained;
      guards.insert(guards.end(), step.guards.begin(), step.guards.end());
      stack.pop_back();
      continue;
    }
    const std::optional<ValueId> input = step.inputs[next++];
    if (!input || !seen.insert(*input).second) continue;
    const Step::Kind kind = flow.At(input->step).kind;
    if (kind < Step::Kind::kFeed) {
      region.can_run_alone = false;
    } else if (kind != Step::Kind::kOp || is_at_hand(*input)) {
      region.inputs.push_back(*input);
    } else if (entered.insert(input->step).second) {
      stack.emplace_back(*input, 0);
    }
  }
  TFREPLAY_ASSERT(region.steps.back() == result.step);
  region.guards = NearestAtHand(flow, std::move(guards), is_at_hand);
  std::erase(region.guards, result);
  return region;
}

}  // namespace tfreplay
