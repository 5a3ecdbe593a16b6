// Renders one watched tensor, as `watch`, `listen` and `inspect` show it.
#pragma once

#include <string>
#include <string_view>
#include "tfreplay/debug_publisher.h"

namespace tfreplay {

// "node:0", with the debug op if it is not the usual one.
std::string TensorNameOf(const WatchKey& key);

// Its name and whatever else is known of it, fit for a terminal.
std::string WatchedTensorText(const DebugTensor& tensor);

// A JSON object, as text: a list of them may be long. `run_field` is "call" or "run".
std::string WatchedTensorJson(std::string_view run_field, uint64_t run, const DebugTensor& tensor);

}  // namespace tfreplay
