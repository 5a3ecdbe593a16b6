// Tells which thread makes a call, and in which working directory. Both are cached for each thread,
// since the two system calls would take longer than all the rest of recording a small call.
#pragma once

#include <cstdint>
#include "tfreplay/tensor.h"

namespace tfreplay::hook {

int64_t ThisThreadId() noexcept;

// The working directory, or empty if it has been deleted. The bytes are valid until this thread
// asks again.
Bytes ThisThreadsFolder();

}  // namespace tfreplay::hook
