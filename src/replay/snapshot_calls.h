// Builds the extra calls with which a replay compares its variables and tables with a snapshot, or
// restores them from it.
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
