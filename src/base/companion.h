// Finds the two binaries that are installed with tfreplay: the hook and the worker.
#pragma once

#include <string>

#include "base/file.h"

namespace tfreplay {

// Searches $TFREPLAY_LIBEXEC if that is set. Otherwise it tries ../lib/tfreplay beside this
// program, and then the build folder. Throws Error if the file is missing.
fs::path FindCompanion(const std::string& name);

}  // namespace tfreplay
