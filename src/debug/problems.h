#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <string>
#include <vector>
#include "base/text.h"
#include "tfreplay/status.h"

namespace tfreplay {

// Tells each problem once, however many runs it comes in. Thread-safe.
class Problems {
 public:
  explicit Problems(std::function<void(const std::string&)> warn) : warn_(std::move(warn)) {}

  void Add(const std::string& text) {
    constexpr size_t kMostKept = 1000;
    const std::lock_guard lock(mutex_);
    if (std::ranges::count(told_, text) > 0) return;
    if (told_.size() == kMostKept) told_.pop_back();
    told_.push_back(text);
    if (warn_) warn_(text);
  }

  // A publisher's status has a line for each.
  void Add(const Status& status) {
    for (const std::string& line : Split(status.message, '\n')) Add(line);
  }

  [[nodiscard]] std::vector<std::string> All() const {
    const std::lock_guard lock(mutex_);
    return told_;
  }

 private:
  const std::function<void(const std::string&)> warn_;
  mutable std::mutex mutex_;
  std::vector<std::string> told_;
};

}  // namespace tfreplay
