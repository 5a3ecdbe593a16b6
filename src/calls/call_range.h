// Parses and checks the range that --calls gives.
#pragma once

#include <cstdint>
#include <string_view>

#include "tfreplay/call.h"

namespace tfreplay {

// Reads "A-B", "A-", "-B" or "A". Throws Error.
CallRange ParseCallRange(std::string_view text);

// Throws Error if the range holds none of a source's calls.
void CheckRange(const CallRange& range, uint64_t total_calls);

}  // namespace tfreplay
