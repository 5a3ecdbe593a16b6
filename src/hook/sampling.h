// Chooses which to keep of the calls that change no state: a share of them with `record --sample`,
// and none while `record --signal` is paused. Everything here is thread-safe.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "hook/connection.h"

namespace tfreplay::hook {

// Whether calls may ever be left out, and whether they may now.
inline bool MaySample() noexcept {
  return Orders().options.samples() || Orders().options.may_pause;
}
inline bool IsSampling() noexcept {
  const ipc::Control& orders = Orders();
  return orders.options.samples() || orders.is_paused;
}

// Call it once for each such call, and count on no system call or lock. It counts the others.
bool IsInSample() noexcept;

// True once for each name of an op or a function.
bool IsFirstOfItsName(std::string_view name);

// Sets room aside in the buffer for a call of the sample, so that sending it need not wait. Returns
// the bytes to give back to ReleaseRoom, or 0 if the call must be dropped, which this counts.
uint64_t ReserveRoom(std::span<const Tensor> feeds) noexcept;
// The outputs are the best guess at the size of later ones.
void ReleaseRoom(uint64_t reserved, std::span<const Tensor> outputs) noexcept;

// Eager ops are chosen in runs, each of which ends when Python reads a tensor or makes a call of
// another kind. These two are about the calling thread's run.
enum class Novelty { kSeenBefore, kFirstOfItsKind };
bool IsEagerOpInSample(Novelty novelty) noexcept;
void EndRunOfEagerOps() noexcept;
// An op of this thread updates a variable.
void NoteEagerUpdate() noexcept;

}  // namespace tfreplay::hook
