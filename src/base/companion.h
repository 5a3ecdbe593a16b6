#pragma once

#include <string>

#include "base/file.h"

namespace tfreplay {

// Where the hook or the worker is: in $TFREPLAY_LIBEXEC, else in ../lib/tfreplay from this
// program, else where it was built. Throws Error.
fs::path FindCompanion(const std::string& name);

}  // namespace tfreplay
