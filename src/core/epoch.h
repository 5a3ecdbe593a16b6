// Reads the wall clock, which TensorFlow's traces use. It may step back, so deadlines use
// base/clock.h.
#pragma once

#include <chrono>
#include <cstdint>

namespace tfreplay {

// The time since the Unix epoch.
inline int64_t EpochNs() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

inline int64_t EpochUs() { return EpochNs() / 1000; }

}  // namespace tfreplay
