// Lets several setups work through the same calls, one at a time and in short turns, so that the
// machine's changes of speed hit all of them alike.
#pragma once

#include <functional>

#include <condition_variable>
#include <mutex>
#include <vector>
#include "base/clock.h"

namespace tfreplay {

class Turns {
 public:
  // Calls `work` for each side, on a thread of its own, and rethrows what any of them throws.
  static void Run(size_t sides, size_t first, const std::function<void(size_t side, Turns&)>& work);

  // Reports the progress of the side whose turn it is. If its time is up and another side is behind
  // it, this waits for its next turn, inside `while_frozen`.
  using Freezer = std::function<void(const std::function<void()>&)>;
  void Reached(double progress, const Freezer& while_frozen);

 private:
  Turns(size_t sides, size_t first) : progress_(sides), current_(first) {}
  [[nodiscard]] size_t Next() const;
  void HandOver();
  void Await(std::unique_lock<std::mutex>& lock, size_t side);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<double> progress_;
  size_t current_;
  Clock::time_point turn_end_;
};

}  // namespace tfreplay
