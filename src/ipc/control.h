// Declares the settings and counters that the collector and the hook share beside a ring's
// messages. They live in the ring's shared memory, so they must hold no pointer.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace tfreplay::ipc {

// What the hook is to capture.
struct CaptureOptions {
  static constexpr uint64_t kSparse = UINT64_MAX;

  bool all_ops = false;
  bool draws = true;
  bool places = true;                   // See core/source_places.h.
  uint64_t bundle_bytes = 512'000'000;  // For each process.
  // The hook takes a snapshot to compare after every so many calls that write variables. 0 means
  // never, and kSparse means at growing intervals: see CheckSchedule.
  uint64_t variables_every = kSparse;
  uint64_t snapshot_every = 0;  // The same for snapshots to restore from, counting all calls.
  uint64_t trace_every = 0;     // One in so many calls of each signature is traced; 0 is none.
  double sample = 1;            // The share to keep of the calls that change no state.
  bool may_pause = false;       // See Control::is_paused.
  uint64_t buffer_bytes = uint64_t{64} << 20;  // For each process. A power of two.

  [[nodiscard]] bool samples() const { return sample < 1; }
};

struct Control {
  CaptureOptions options;  // Set before the hook gets the ring.
  // The collector sets this last. A hook that has offered a ring of its own waits for it.
  std::atomic<bool> is_ready;

  // The collector writes these to ask for snapshots to restore from. Once the process reaches the
  // call with such a sequence number, each session takes a snapshot before its next call. 0 asks
  // for nothing.
  std::array<std::atomic<uint64_t>, 2> snapshot_from;

  std::atomic<uint64_t> dataset_invocations;
  std::atomic<bool> has_left;  // The process goes on, and its recorded block has ended.

  // The collector adds to this with each request that it makes as time goes by. The open stretch of
  // eager code then ends before its next op.
  std::atomic<uint64_t> stretch_breaks;

  // While this is set, the collector would drop the calls that change no state, so the hook may
  // leave them out.
  std::atomic<bool> is_paused;

  // The calls that are not in the sample, and those for which the ring had no room.
  alignas(64) std::atomic<uint64_t> unsampled_calls;
  std::atomic<uint64_t> dropped_calls;
  std::atomic<uint64_t> paused_calls;  // Those that no CallsSkipped has counted yet.

  // 1 while an op of the open stretch is running. It tells whether a process died in one.
  alignas(64) std::atomic<int32_t> running_ops;
};

}  // namespace tfreplay::ipc
