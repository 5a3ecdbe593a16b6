// Provides the monotonic clock, for deadlines and for ordering events across processes.
#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

namespace tfreplay {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// Stands for no timeout. It is short enough that a deadline in nanoseconds does not overflow.
constexpr Seconds kForever{1e9};

// One clock for all processes of the machine, which never steps back.
inline int64_t MonotonicNs() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

// What to add to MonotonicNs() to get the time since the Unix epoch.
inline int64_t EpochOffsetNs() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::nanoseconds(now).count() - MonotonicNs();
}

// How long the calling thread has run. Waiting, for a core or a disk, does not count.
inline Clock::duration ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// The deadline that is `wait` from now.
inline Clock::time_point After(Seconds wait) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::min(wait, kForever));
}

}  // namespace tfreplay
