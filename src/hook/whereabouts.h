// Which thread makes a call, and in which folder. Both are remembered, as the two system calls
// would take longer than all the rest of recording a small call.
#pragma once

#include <cstdint>
#include "tfreplay/tensor.h"

namespace tfreplay::hook {

int64_t ThisThreadId() noexcept;

// Empty if it has been deleted. Valid until this thread asks again.
Bytes ThisThreadsFolder();

}  // namespace tfreplay::hook
