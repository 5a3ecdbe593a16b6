// Traces the program's calls, for `record --trace`. Everything here is thread-safe.
//
// TensorFlow traces a Session's Run itself, through RunOptions. For all other calls we time the
// kernels. Tracing a callable would need a second one with other options, which would have random
// generators of its own, and so change the results.
#pragma once

#include <cstdint>

#include <string>
#include "tfreplay/call.h"

namespace tfreplay::hook {

enum class Tracing : uint8_t { kNone, kByOptions, kByKernels };

// Must be called before any kernel is made.
void PrepareTracing();

// Says whether and how to trace a call. Call it once for each call, since it counts them.
Tracing ChooseTracing(const void* session, const std::string& handle, const Request& request);

void StartTimingKernels(uint64_t sequence);
void SendKernelTimes(uint64_t sequence) noexcept;

// What to pass to a Run in place of the program's RunOptions and RunMetadata. It has no destructor,
// for the reason that capture.h gives.
struct TracedRun {
  const void* options = nullptr;
  void* metadata = nullptr;
  struct Messages* own = nullptr;  // Null if those are the program's.
};

// Either argument may be null. The result must be passed to EndTracedRun, which frees it.
TracedRun BeginTracedRun(const void* options, void* metadata) noexcept;
// Sends the trace, and gives the program's `metadata` all that its own options asked for.
void EndTracedRun(uint64_t sequence, const TracedRun& run, void* metadata) noexcept;

}  // namespace tfreplay::hook
