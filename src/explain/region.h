// A region is the set of steps between one value and the nearest earlier values that are at hand.
// The caller decides what "at hand" means; usually it is that both sides' taps showed the value.
#pragma once

#include <functional>

#include "explain/dataflow.h"

namespace tfreplay {

struct Region {
  ValueId result;
  std::vector<int> steps;         // In topological order. The last makes the result.
  std::vector<ValueId> interior;  // The values between the steps, in the same order.
  std::vector<ValueId> inputs;
  std::vector<ValueId> guards;  // The nearest values at hand behind the branches that it took.
  bool can_run_alone = true;
  std::vector<ValueId> other_results;  // A fragment fetches these too, after `result`.
};

// Feeds and variables are always at hand.
using IsAtHand = std::function<bool(ValueId)>;

Region RegionOf(Dataflow& flow, ValueId result, const IsAtHand& is_at_hand);

// Walks back from `values`, through inputs and conditions, and returns the first values at hand.
std::vector<ValueId> NearestAtHand(Dataflow& flow, std::vector<ValueId> values,
                                   const IsAtHand& is_at_hand);

}  // namespace tfreplay
