// Tells recordings and stock logs from other files. open.cc also defines Recording::Open.
#pragma once

#include "base/file.h"

namespace tfreplay {

// Whether the file starts like a recording or a TFRecord file, gzipped or not. Throws Error if it
// is unreadable, empty or a dump.
bool HoldsCalls(const fs::path& path);

}  // namespace tfreplay
