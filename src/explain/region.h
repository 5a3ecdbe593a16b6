// The steps between one value and the nearest earlier ones that are at hand.
#pragma once

#include <functional>

#include "explain/dataflow.h"

namespace tfreplay {

struct Region {
  ValueId result;
  std::vector<int> steps;         // Each after those that it needs. The last makes the result.
  std::vector<ValueId> interior;  // What they hand each other, in the same order.
  std::vector<ValueId> inputs;
  std::vector<ValueId> guards;  // The nearest values at hand behind the branches that it took.
  bool can_run_alone = true;
};

// Feeds and variables are always at hand.
using IsAtHand = std::function<bool(ValueId)>;

Region RegionOf(Dataflow& flow, ValueId result, const IsAtHand& is_at_hand);

// The nearest values at hand, from `values` back, through conditions too.
std::vector<ValueId> NearestAtHand(Dataflow& flow, std::vector<ValueId> values,
                                   const IsAtHand& is_at_hand);

}  // namespace tfreplay
