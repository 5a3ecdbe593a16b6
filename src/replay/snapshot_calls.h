// The calls of our own that compare a snapshot with the replay's state, or put it there.
#pragma once

#include <vector>

#include "calls/session_model.h"

namespace tfreplay {

struct OwnCall {
  Request request;
  Response expected;
};

// `serial` makes the names of any new nodes unique.
std::vector<OwnCall> CallsFor(Snapshot snapshot, const SessionModel& model, uint64_t serial);

}  // namespace tfreplay
