// Shared memory beside a socket, for large tensors. Linux clears new pages for all that a socket
// carries, which takes longer than the copies. The receiver still copies each tensor out, because
// TensorFlow may keep or change a feed's buffer.
//
// It is a circle of slots. The sender fills one, and then sends a byte on the socket. Each side has
// a BulkLane of its own, which is not thread-safe.
#pragma once

#include <span>

#include "ipc/ring.h"

namespace tfreplay::ipc {

class BulkLane {
 public:
  // Both sides use the lane for a value of this size or more, and for no other.
  static constexpr size_t kLeastBytes = size_t{1} << 20;

  // Its pages take memory only once they have been used.
  static Descriptor Create();
  // Does not keep `descriptor`.
  explicit BulkLane(int descriptor) : memory_(descriptor) {}

  [[nodiscard]] bool is_full() const;
  // Both move the start of `bytes` through one slot, and return its size. Fill needs a free slot,
  // and Empty a filled one.
  size_t Fill(std::string_view bytes);
  size_t Empty(std::span<char> bytes);

 private:
  [[nodiscard]] size_t slot_size() const { return std::min(kLeastBytes, memory_.capacity()); }

  RingMemory memory_;
  uint64_t position_ = 0;
};

}  // namespace tfreplay::ipc
