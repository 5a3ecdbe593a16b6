// Converts the public descriptions of a timed call into a Runtime's commands, and converts the
// reply back. A burst is a series of runs of one call that the worker repeats and times by itself.
#pragma once

#include "base/clock.h"
#include "core/runtime_values.h"
#include "tfreplay/cluster.h"

namespace tfreplay {

Request RequestFor(const ClusterStep& step);
Burst BurstFor(const Repetition& repetition);
// How long to wait for a whole burst, if one run may take `limit`.
Seconds LimitFor(const Repetition& repetition, Seconds limit);
ClusterRun RunOf(RuntimeReply reply);

}  // namespace tfreplay
