#pragma once

#include <chrono>
#include <cstdint>

namespace tfreplay {

// The clock of TensorFlow's traces.
inline int64_t EpochNs() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

inline int64_t EpochUs() { return EpochNs() / 1000; }

}  // namespace tfreplay
