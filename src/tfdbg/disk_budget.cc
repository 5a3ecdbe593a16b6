#include "tfdbg/disk_budget.h"

#include <fmt/core.h>
#include <algorithm>
#include <mutex>
#include "base/text.h"
#include "core/assertion.h"
#include "tfdbg/destination.h"

namespace tfreplay {

void DiskBudget::Take(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  TFREPLAY_ASSERT(used_ <= limit_);
  is_exhausted_ |= bytes > limit_ - used_;
  if (is_exhausted_)
    throw PublishError(Code::kResourceExhausted,
                       fmt::format("the disk budget of {} is used up; watch less, or raise "
                                   "--max-bytes or TFDBG_DISK_BYTES_LIMIT",
                                   ByteText(limit_)));
  used_ += bytes;
}

bool DiskBudget::HasRoomFor(uint64_t bytes) const {
  const std::lock_guard lock(mutex_);
  return bytes <= limit_ - used_;
}

void DiskBudget::GiveBack(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  used_ -= std::min(used_, bytes);
}

void DiskBudget::Reset() {
  const std::lock_guard lock(mutex_);
  used_ = 0;
  is_exhausted_ = false;
}

uint64_t DiskBudget::used() const {
  const std::lock_guard lock(mutex_);
  return used_;
}

}  // namespace tfreplay
