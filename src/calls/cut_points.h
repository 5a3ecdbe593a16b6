// Finds where each session of a stream can be taken up without its earlier calls.
#pragma once

#include <map>
#include <set>

#include "tfreplay/recording.h"

namespace tfreplay {

struct CutPoint {
  uint64_t event = 0;         // Its place in the stream, from 1.
  std::set<CallId> unneeded;  // Earlier calls that made handles of which nothing is left.
};

struct CutPoints {
  // The last snapshot before the call after which no variable's value is unknown.
  std::map<CallId, CutPoint> at_snapshots;
  // The calls that are unneeded by the time of the call itself.
  std::set<CallId> unneeded;
};

// Reads the stream up to that call.
CutPoints FindCutPoints(Recording& source, uint64_t first_call);

}  // namespace tfreplay
