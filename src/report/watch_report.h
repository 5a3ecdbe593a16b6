// What `watch` saw, as text and as JSON.
#pragma once

#include <string>

#include "debug/watch.h"
#include "debug/watch_tally.h"
#include "report/replay_text.h"

namespace tfreplay {

std::string WatchText(const WatchResult& result, const WatchTally& tally, Detail detail);
std::string ToJson(const WatchResult& result, const WatchTally& tally);

}  // namespace tfreplay
