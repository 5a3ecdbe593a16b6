// Matches the calls of one recording with those of another, for `diff`.
#pragma once

#include <vector>

#include "tfreplay/recording.h"

namespace tfreplay {

// Lists the calls that run graphs, in the order in which they ended.
struct CallPairs {
  enum class Step { kBoth, kFirstOnly, kSecondOnly };

  std::vector<Step> steps;
  bool has_overlaps = false;  // If so, the order of the calls may be due to chance.
  uint64_t last_call = 0;     // Of the first.
};

// First pairs the calls with the same fetches and targets, keeping their order. Between those
// pairs, it pairs calls with equal numbers of feeds and outputs. It reads each recording once.
CallPairs PairCalls(Recording& first, Recording& second);

}  // namespace tfreplay
