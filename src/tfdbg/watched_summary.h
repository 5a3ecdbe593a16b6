// Gives the TensorSummary of a watched tensor, whichever debug op sent it.
#pragma once

#include "tfreplay/debug_publisher.h"

namespace tfreplay {

// DebugNanCount and DebugNumericSummary send numbers about the tensor, not the tensor. For those,
// the summary is read from `value`. For other ops it is computed from `value`.
TensorSummary WatchedSummary(const WatchKey& key, const Tensor& value);

}  // namespace tfreplay
