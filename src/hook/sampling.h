// Chooses the calls that `record --sample` keeps, of those that change no state. Everything here is
// thread-safe.
#pragma once

#include <cstdint>
#include <span>

#include "hook/connection.h"

namespace tfreplay::hook {

inline bool IsSampling() noexcept { return Orders().options.sample < 1; }

// Call it once for each such call, and count on no system call or lock. It counts the others.
bool IsInSample() noexcept;

// Sets room aside in the buffer for a call of the sample, so that sending it need not wait. Returns
// the bytes to give back to ReleaseRoom, or 0 if the call must be dropped, which this counts.
uint64_t ReserveRoom(std::span<const Tensor> feeds) noexcept;
// The outputs are the best guess at the size of later ones.
void ReleaseRoom(uint64_t reserved, std::span<const Tensor> outputs) noexcept;

// Eager ops are chosen in runs, each of which ends when Python reads a tensor or makes a call of
// another kind. These two are about the calling thread's run.
bool IsEagerOpInSample() noexcept;
void EndRunOfEagerOps() noexcept;

}  // namespace tfreplay::hook
