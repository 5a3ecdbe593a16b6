// Each check throws Error for an option that will not do.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "tfreplay/replay.h"

namespace tfreplay {

void CheckOptions(const ReplayOptions& options);
// `outputs` are all that the source has, as "node:0".
void CheckOutputNames(const ReplayOptions& options, const std::set<std::string>& outputs);
// The names that it would refuse.
std::vector<std::string> UnusedTolerances(const ReplayOptions& options,
                                          const std::set<std::string>& outputs);

}  // namespace tfreplay
