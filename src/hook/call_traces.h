// Traces the program's calls, for `record --trace`. Thread-safe.
//
// A Session's Run is traced by TensorFlow. All other calls have their kernels timed: a second
// callable with other options would have random generators of its own, and change the results.
#pragma once

#include <cstdint>

#include <string>
#include "tfreplay/call.h"

namespace tfreplay::hook {

enum class Tracing : uint8_t { kNone, kByOptions, kByKernels };

// Before any kernel is made.
void PrepareTracing();

// Counts the call.
Tracing ChooseTracing(const void* session, const std::string& handle, const Request& request);

void StartTimingKernels(uint64_t sequence);
void SendKernelTimes(uint64_t sequence) noexcept;

// What to pass to a Run in place of the program's RunOptions and RunMetadata. Trivial, for the
// reason that capture.h gives.
struct TracedRun {
  const void* options = nullptr;
  void* metadata = nullptr;
  struct Messages* own = nullptr;  // Null if those are the program's.
};

// Either argument may be null.
TracedRun BeginTracedRun(const void* options, void* metadata) noexcept;
// Sends the trace, and gives the program's `metadata` all that its own options asked for.
void EndTracedRun(uint64_t sequence, const TracedRun& run, void* metadata) noexcept;

}  // namespace tfreplay::hook
