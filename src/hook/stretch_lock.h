// The lock that guards a process's stretches, and orders its snapshots and the beginnings of its
// other eager calls among their ops.
//
// A thread that holds Python's lock must not wait for this one: the holder may be freeing a buffer
// that came from Python, and so be waiting for Python's lock. Such a thread posts its work instead.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "hook/connection.h"

namespace tfreplay::hook {

// Thread-safe.
class StretchLock {
 public:
  // Waits for the lock, and then catches up.
  [[nodiscard]] std::unique_lock<std::mutex> Take() {
    std::unique_lock lock(mutex_);
    CatchUp();
    return lock;
  }
  // Does the same only if the lock is free.
  [[nodiscard]] std::unique_lock<std::mutex> TakeIfFree() {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (lock) CatchUp();
    return lock;
  }

  // Leaves work for the next thread that catches up.
  void Post(std::function<void()> work) {
    const std::lock_guard lock(posted_mutex_);
    posted_.push_back(std::move(work));
    has_posted_ = true;
  }

  // Does the posted work, in order. The caller holds the lock. It must also do this before it
  // follows a handle that was made meanwhile, whose address may be one with a posted deletion.
  void CatchUp() {
    if (!has_posted_) return;
    std::unique_lock lock(posted_mutex_);
    const auto posted = std::exchange(posted_, {});
    has_posted_ = false;
    lock.unlock();
    for (const auto& work : posted) Guarded(work);
  }

 private:
  std::mutex mutex_;
  std::mutex posted_mutex_;
  std::vector<std::function<void()>> posted_;
  std::atomic<bool> has_posted_{false};
};

}  // namespace tfreplay::hook
