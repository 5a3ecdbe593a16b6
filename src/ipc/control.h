// The few words of a ring's memory that are no messages.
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
  uint64_t bundle_bytes = 512'000'000;  // For each process.
  // Variables are read after every so many calls that write them: 0 is never, and kSparse is ever
  // more seldom.
  uint64_t variables_every = kSparse;
  uint64_t snapshot_every = 0;  // All state is read after every so many calls; 0 is never.
  uint64_t trace_every = 0;     // Of each signature's calls, one in so many is traced; 0 is none.
};

struct Control {
  CaptureOptions options;  // Set before the hook gets the ring.

  // From the collector. Once the process has come to the call with such a sequence number, each
  // session reads its state before its next call. 0 asks for nothing.
  std::array<std::atomic<uint64_t>, 2> snapshot_from;

  // From the hook.
  std::atomic<uint64_t> stateless_ops;
};

}  // namespace tfreplay::ipc
