// Records the values that kernels take from outside their graphs, through the taps of
// abi/kernel_taps.h.
#pragma once

#include "hook/host.h"
#include "tfreplay/recording.h"

namespace tfreplay::hook {

// Covers the kernels that are made from now on. Returns what this build lets it capture. A
// later call covers the libraries that have been loaded since. Not thread-safe.
Captures TapValues(const Host& host);

// From now on, collectives reach other processes, and so their results are recorded.
void RecordCollectives() noexcept;

}  // namespace tfreplay::hook
