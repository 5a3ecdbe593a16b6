// Checks the collective ops themselves, which a worker's own replay takes from its recording.
#pragma once

#include "runtime/launcher.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// Whether the replay took collectives from its recording, and none of them has been run again.
bool LacksCollectiveCheck(const ReplayResult& result);

// Runs each collective of which the sources hold all members, and adds the outcome to `result`.
void CheckCollectives(const std::vector<Recording*>& sources, const ReplayOptions& options,
                      Launcher& launcher, ReplayResult& result);

}  // namespace tfreplay
