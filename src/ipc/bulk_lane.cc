#include "ipc/bulk_lane.h"

#include <cstring>

namespace tfreplay::ipc {

Descriptor BulkLane::Create() {
  // The next call's feeds can then wait in it while the worker runs a call.
  constexpr size_t kCapacity = size_t{32} << 20;
  return RingMemory::Create("tfreplay-lane", kCapacity);
}

bool BulkLane::is_full() const {
  return position_ - memory_.header().consumed >= memory_.capacity();
}

size_t BulkLane::Fill(std::string_view bytes) {
  const size_t count = bytes.copy(memory_.At(position_), slot_size());
  position_ += slot_size();
  return count;
}

size_t BulkLane::Empty(std::span<char> bytes) {
  const size_t count = std::min(bytes.size(), slot_size());
  std::memcpy(bytes.data(), memory_.At(position_), count);
  memory_.header().consumed = position_ += slot_size();
  return count;
}

}  // namespace tfreplay::ipc
