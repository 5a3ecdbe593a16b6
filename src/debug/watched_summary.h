#pragma once

#include "tfreplay/debug_publisher.h"

namespace tfreplay {

// Of the tensor that was watched. Two of TensorFlow's debug ops send only numbers about it.
TensorSummary WatchedSummary(const WatchKey& key, const Tensor& value);

}  // namespace tfreplay
