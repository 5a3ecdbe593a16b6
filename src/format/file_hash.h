// Hashes the files that are too large to bundle, so that a replay can tell whether it has the same
// ones.
#pragma once

#include <optional>
#include <string>

namespace tfreplay {

// Returns the big-endian XXH3-128 of a file from its current offset on, or nothing if it cannot be
// read.
std::optional<std::string> HashOfFile(int descriptor);

}  // namespace tfreplay
