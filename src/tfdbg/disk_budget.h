// Limits the bytes that all of a publisher's destinations write.
#pragma once

#include <cstdint>
#include <mutex>

namespace tfreplay {

// Thread-safe.
class DiskBudget {
 public:
  explicit DiskBudget(uint64_t limit) : limit_(limit) {}

  // Throws PublishError if the bytes do not fit, and from then on until Reset.
  void Take(uint64_t bytes);
  [[nodiscard]] bool HasRoomFor(uint64_t bytes) const;
  void GiveBack(uint64_t bytes);
  void Reset();
  [[nodiscard]] uint64_t used() const;

 private:
  const uint64_t limit_;
  mutable std::mutex mutex_;
  uint64_t used_ = 0;
  bool is_exhausted_ = false;  // Smaller tensors after a refused one would make a dump with holes.
};

}  // namespace tfreplay
