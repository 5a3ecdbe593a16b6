#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <new>

#include "tfreplay/tensor.h"

namespace tfreplay {
namespace {

constexpr size_t kTensorFlowAlignment = 64;
constexpr size_t kLarge = size_t{1} << 20;

// Keeps large buffers for reuse. A fresh mapping would cost a page fault for every 4 KiB, and
// malloc could not give a buffer back to the system once small objects lay around it.
class BufferPool {
 public:
  using Buffer = std::span<char>;

  Buffer Take(size_t size) {
    const std::lock_guard lock(mutex_);
    const auto fits = std::ranges::find_if(
        spare_, [&](Buffer spare) { return size <= spare.size() && spare.size() / 2 <= size; });
    if (fits != spare_.end()) {
      const Buffer buffer = *fits;
      spare_bytes_ -= buffer.size();
      spare_.erase(fits);
      return buffer;
    }
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    madvise(memory, size, MADV_HUGEPAGE);
    return {static_cast<char*>(memory), size};
  }

  void GiveBack(Buffer buffer) {
    constexpr size_t kMostSpareBytes = size_t{64} << 20;
    const std::lock_guard lock(mutex_);
    spare_.push_back(buffer);
    for (spare_bytes_ += buffer.size(); spare_bytes_ > kMostSpareBytes;
         spare_.erase(spare_.begin())) {
      spare_bytes_ -= spare_.front().size();
      munmap(spare_.front().data(), spare_.front().size());
    }
  }

 private:
  std::mutex mutex_;
  std::vector<Buffer> spare_;  // The oldest first.
  size_t spare_bytes_ = 0;
};

}  // namespace

Bytes Bytes::Own(std::string text) {
  auto owner = std::make_shared<const std::string>(std::move(text));
  return {*owner, owner};
}

Bytes Bytes::Allocate(size_t size, char** writable) {
  if (size >= kLarge) {
    static auto* const pool = new BufferPool;  // Never destroyed: tensors may outlive statics.
    const BufferPool::Buffer buffer = pool->Take(size);
    *writable = buffer.data();
    return {{*writable, size},
            std::shared_ptr<void>(*writable, [buffer](void* /*data*/) { pool->GiveBack(buffer); })};
  }
  // Aligning by hand keeps small tensors on malloc's fast path, which memalign leaves.
  void* block = std::malloc(size + kTensorFlowAlignment);
  if (block == nullptr) throw std::bad_alloc();
  const size_t misalignment = reinterpret_cast<uintptr_t>(block) % kTensorFlowAlignment;
  *writable = static_cast<char*>(block) + (kTensorFlowAlignment - misalignment);
  return {{*writable, size}, std::shared_ptr<void>(block, std::free)};
}

}  // namespace tfreplay
