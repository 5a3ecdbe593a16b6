// Finds which call of one recording stands for which of another.
#pragma once

#include <vector>

#include "tfreplay/recording.h"

namespace tfreplay {

// The calls that run graphs, in the order in which they ended.
struct CallPairs {
  enum class Step { kBoth, kFirstOnly, kSecondOnly };

  std::vector<Step> steps;
  bool has_overlaps = false;  // Then the order itself may be chance.
  uint64_t last_call = 0;     // Of the first.
};

// Calls that fetch and run the same names are paired first, keeping their order. Between those,
// calls with as many feeds and outputs are.
CallPairs PairCalls(Recording& first, Recording& second);

}  // namespace tfreplay
