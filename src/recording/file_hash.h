#pragma once

#include <optional>
#include <string>

namespace tfreplay {

// The XXH3-128 of all that is left in an open file, big-endian. Nothing if it cannot be read.
std::optional<std::string> HashOfFile(int descriptor);

}  // namespace tfreplay
