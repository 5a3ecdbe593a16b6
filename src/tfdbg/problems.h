// Gathers the problems of publishing and listening, which do not stop a command.
#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <string>
#include <vector>
#include "base/text.h"
#include "tfreplay/status.h"

namespace tfreplay {

// Passes each distinct problem to `warn` once, however many runs it comes in. Thread-safe. `warn`
// runs under the lock, so it must not call back.
class Problems {
 public:
  explicit Problems(std::function<void(const std::string&)> warn) : warn_(std::move(warn)) {}

  void Add(const std::string& text) {
    constexpr size_t kMostKept = 1000;
    const std::lock_guard lock(mutex_);
    if (std::ranges::count(told_, text) > 0) return;
    // When the list is full, the newest takes the last place, so that a repeat of it stays quiet.
    if (told_.size() == kMostKept) told_.pop_back();
    told_.push_back(text);
    if (warn_) warn_(text);
  }

  // A publisher's status has one line for each problem.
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
