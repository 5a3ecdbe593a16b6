// Finds each session's cut point: the snapshot from which it can be replayed without most of its
// earlier calls.
#pragma once

#include <map>
#include <set>

#include "tfreplay/recording.h"

namespace tfreplay {

struct CutPoint {
  uint64_t event = 0;         // The snapshot's position, from 1. Damage events do not count.
  std::set<CallId> unneeded;  // Earlier calls whose handles have all been released by then.
};

struct CutPoints {
  // By session: the last snapshot before `first_call` at which every variable's value is known.
  std::map<CallId, CutPoint> at_snapshots;
  // The calls of all sessions whose handles have all been released by `first_call`.
  std::set<CallId> unneeded;
};

// Rewinds the source, and reads it up to `first_call` without its large tensors.
CutPoints FindCutPoints(Recording& source, uint64_t first_call);

}  // namespace tfreplay
