// Counts the bytes that TensorFlow's CPU allocator has handed out. TensorFlow's own count stays at
// zero unless it was built with tcmalloc. Everything here is thread-safe but Apply.
#pragma once

#include "abi/c_api.h"
#include "ipc/worker_messages.h"

namespace tfreplay::worker::memory_meter {

// What was allocated before the start is never counted.
void Apply(const abi::Library& library, MeterMemory::Action action);

// The same tensor, counted for as long as its bytes live. An eager call's inputs were TensorFlow's
// own in the program, and a variable may keep one.
Tensor Counted(const Tensor& tensor);

int64_t BytesInUse();
// -1 unless the meter is running.
int64_t PeakBytes();

}  // namespace tfreplay::worker::memory_meter
