#pragma once

#include "hook/host.h"

namespace tfreplay::hook {

// From now on, what kernels take from outside their graphs is recorded. Returns whether it can be.
// Calling it again covers the libraries that have been loaded since. Not thread-safe.
bool TapValues(const Host& host);

}  // namespace tfreplay::hook
