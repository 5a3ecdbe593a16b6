// Reads the allocators' memory use from a trace, which must have been parsed with Keep::kDetails.
#pragma once

#include <map>
#include <string>
#include <vector>
#include "trace/step_trace.h"

namespace tfreplay {

struct MemoryLevel {
  int64_t time_us = 0;
  int64_t bytes = 0;
};

// By the device's place in the trace and the allocator's name, in order of time. Where TensorFlow
// lists each allocation, a level counts only what this call allocated.
std::map<std::pair<uint32_t, std::string>, std::vector<MemoryLevel>> MemoryLevels(
    const StepTrace& trace);

// The most that each GPU's allocator had in use after any op.
std::map<std::string, int64_t> GpuPeaks(const StepTrace& trace);

}  // namespace tfreplay
