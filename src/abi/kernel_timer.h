// Builds a trace from the times of tapped kernels. It serves the calls that TensorFlow cannot be
// asked to trace: eager calls, partial runs, and callables that were made without a trace level.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>
#include "abi/kernel_taps.h"

namespace tfreplay::abi {

// For each call to be traced, Open it, let a KernelObserver Add each run of a kernel, and Close it.
// A call keeps its first million runs. Thread-safe.
class KernelTimer {
 public:
  struct Run {
    std::shared_ptr<const KernelNode> node;
    int64_t start_ns = 0;
    int64_t end_ns = 0;
    std::vector<Tensor> output_types;
    int64_t bytes_in_use = 0;  // 0 if allocations are not counted.
  };

  [[nodiscard]] bool is_open() const { return is_open_.load(std::memory_order_relaxed); }
  void Open(uint64_t call);
  // If `call` is 0, which means unknown, the run goes to the oldest open call. A run of a call that
  // is not open is dropped.
  void Add(uint64_t call, Run run);
  // Returns a serialised RunMetadata, as TensorFlow would write it.
  std::string Close(uint64_t call);

 private:
  std::atomic<bool> is_open_{false};
  std::mutex mutex_;
  std::map<uint64_t, std::deque<Run>> calls_;
};

}  // namespace tfreplay::abi
