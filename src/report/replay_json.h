// Builds the parts of a replay's JSON that `compare`, `diff`, `explain` and batches reuse.
#pragma once

#include "report/json_parts.h"
#include "tfreplay/replay.h"

namespace tfreplay {

Json DifferenceJson(const Difference& difference);
Json ReplayJson(const ReplayResult& result);

}  // namespace tfreplay
