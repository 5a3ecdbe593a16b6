// Each throws Error for an option that will not do.
#pragma once

#include <set>
#include <string>

#include "tfreplay/replay.h"

namespace tfreplay {

void CheckOptions(const ReplayOptions& options);
// `outputs` are all that the source has, as "node:0".
void CheckOutputNames(const ReplayOptions& options, const std::set<std::string>& outputs);

}  // namespace tfreplay
