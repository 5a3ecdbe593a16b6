// Checks the collective ops themselves, which a worker's own replay takes from its recording.
#pragma once

#include "runtime/launcher.h"
#include "tfreplay/replay.h"

namespace tfreplay {

inline bool TookCollectives(const ReplayResult& result) {
  return result.substituted.contains(OutsideKind::kCollective);
}

// Runs each collective of which the sources hold all members, and adds the outcome to `result`.
void CheckCollectives(const std::vector<Recording*>& sources, const ReplayOptions& options,
                      Launcher& launcher, ReplayResult& result);

}  // namespace tfreplay
