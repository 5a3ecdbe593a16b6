// Renders the result of `watch` as text and as JSON.
#pragma once

#include <string>

#include "report/replay_text.h"
#include "watch/watch.h"
#include "watch/watch_tally.h"

namespace tfreplay {

StyledText WatchText(const WatchResult& result, const WatchTally& tally, Detail detail);
std::string ToJson(const WatchResult& result, const WatchTally& tally);

}  // namespace tfreplay
