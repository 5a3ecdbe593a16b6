// Reads and sets the trace level in serialised RunOptions and CallableOptions.
#pragma once

#include <algorithm>
#include <string>
#include <vector>
#include "tfreplay/call.h"

namespace tfreplay {

// TensorFlow's numbers. A hardware or full trace adds GPUs' own times and a cluster's tasks. It
// takes the process's one profiler, so a second such run at the same time fails.
enum class TraceLevel { kNone = 0, kSoftware = 1, kHardware = 2, kFull = 3 };

// Without a GPU, a full trace only costs more.
inline TraceLevel LevelFor(const std::vector<Device>& devices) {
  return std::ranges::count(devices, "GPU", &Device::type) > 0 ? TraceLevel::kFull
                                                               : TraceLevel::kSoftware;
}

// Each takes serialised options. Those that it returns keep all else that they held.
TraceLevel TraceLevelOf(const std::string& run_options);
std::string WithTraceLevel(const std::string& run_options, TraceLevel level);
std::string RunOptionsOf(const std::string& callable_options);
std::string WithRunOptions(const std::string& callable_options, const std::string& run_options);

}  // namespace tfreplay
