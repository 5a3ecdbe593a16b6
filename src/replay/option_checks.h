// Validates a replay's options. Each check throws Error for an invalid one.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "tfreplay/replay.h"

namespace tfreplay {

void CheckOptions(const ReplayOptions& options);
// Checks that each tolerance names an output. `outputs` are all of the source's, as "node:0".
void CheckOutputNames(const ReplayOptions& options, const std::set<std::string>& outputs);
// Returns the names and patterns of tolerances that match none of `outputs`.
std::vector<std::string> UnusedTolerances(const ReplayOptions& options,
                                          const std::set<std::string>& outputs);

}  // namespace tfreplay
