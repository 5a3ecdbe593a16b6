// Matches the calls of one recording with those of another, for `diff`.
#pragma once

#include <vector>

#include "pairing/run_pairs.h"

namespace tfreplay {

// Lists the calls that run graphs, in the order in which they ended.
struct CallPairs {
  // kRowsOf... is an inference call whose partners have other batch sizes. It goes to a RowQueue.
  enum class Step { kBoth, kFirstOnly, kSecondOnly, kRowsOfFirst, kRowsOfSecond };

  std::vector<Step> steps;
  bool has_overlaps = false;  // If so, the order of the calls may be due to chance.
  // The runs make other calls, so those that compute were paired by their roles, and the rest not
  // at all.
  bool is_by_meaning = false;
  uint64_t last_call = 0;  // Of the first.
};

// Unless it goes by meaning, it first pairs the calls with the same fetches and targets, keeping
// their order. Between those pairs, it pairs calls with equal numbers of feeds and outputs. It
// reads each recording once.
CallPairs PairCalls(const RunPairs& runs, Recording& first, Recording& second);

}  // namespace tfreplay
