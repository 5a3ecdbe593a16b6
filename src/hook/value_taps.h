// Records the values that kernels take from outside their graphs, through the taps of
// abi/kernel_taps.h.
#pragma once

#include "hook/host.h"

namespace tfreplay::hook {

// Covers the kernels that are made from now on. Returns false if this build does not allow it. A
// later call covers the libraries that have been loaded since. Not thread-safe.
bool TapValues(const Host& host);

}  // namespace tfreplay::hook
