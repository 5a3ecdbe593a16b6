#pragma once

#include <string>

#include "tfreplay/replay.h"

namespace tfreplay {

enum class Detail { kBrief, kFull };

// The verdict, then each finding, then how the setups differ.
std::string ReplayText(const ReplayResult& result, Detail detail);

}  // namespace tfreplay
