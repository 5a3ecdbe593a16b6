// Traces the calls for which TensorFlow cannot be asked to: eager ones, partial runs, and callables
// that were made without a trace level.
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

// A KernelObserver feeds it. Thread-safe.
class KernelTimer {
 public:
  struct Run {
    std::shared_ptr<const KernelNode> node;
    int64_t start_ns = 0;
    int64_t end_ns = 0;
    std::vector<Tensor> output_types;
    int64_t bytes_in_use = 0;  // 0 if nobody counts.
  };

  [[nodiscard]] bool is_open() const { return is_open_.load(std::memory_order_relaxed); }
  void Open(uint64_t call);
  // A run whose `call` is 0 goes to the oldest open one. One of another call is dropped.
  void Add(uint64_t call, Run run);
  // Returns a serialised RunMetadata, as TensorFlow would write it.
  std::string Close(uint64_t call);

 private:
  std::atomic<bool> is_open_{false};
  std::mutex mutex_;
  std::map<uint64_t, std::deque<Run>> calls_;
};

}  // namespace tfreplay::abi
