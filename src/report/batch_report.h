// Renders the replays of many sources as text and as JSON.
#pragma once

#include "replay/batch.h"
#include "report/replay_text.h"

namespace tfreplay {

using Batch = std::vector<BatchItem>;

// The first that has the worst verdict. The batch must not be empty.
const BatchItem& WorstOf(const Batch& batch);
// The name of its verdict, or else "unreadable" or "not-reached".
std::string StateName(const BatchItem& item);

StyledText ItemText(const BatchItem& item, Detail detail);
StyledText BatchText(const Batch& batch, Detail detail);
std::string ToJson(const Batch& batch);
std::string ChartsOf(const Batch& batch);

}  // namespace tfreplay
