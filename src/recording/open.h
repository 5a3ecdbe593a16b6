#pragma once

#include "base/file.h"

namespace tfreplay {

// Whether Recording::Open is what should read `path`. Throws Error if it cannot be read at all.
bool HoldsCalls(const fs::path& path);

}  // namespace tfreplay
