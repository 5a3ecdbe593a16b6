#include "worker/memory_meter.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>
#include "abi/layout.h"

namespace tfreplay::worker::memory_meter {
namespace {

constexpr size_t kMostSlots = 48;
constexpr size_t kMostWrapped = 16;

struct Meter {
  void* allocator = nullptr;
  void* const* original = nullptr;
  std::array<void*, abi::kTableHeaderWords + kMostSlots> table{};

  std::mutex mutex;
  std::unordered_map<void*, size_t> sizes;
  std::atomic<bool> is_running{false};
  std::atomic<int64_t> in_use{0};
  std::atomic<int64_t> peak{0};
};
Meter& meter = *new Meter;

// Overloads call each other, so each block is counted by whichever sees it first.
void Add(void* block, size_t size) {
  const std::lock_guard lock(meter.mutex);
  if (block != nullptr && meter.is_running && meter.sizes.emplace(block, size).second)
    meter.peak = std::max<int64_t>(meter.peak, meter.in_use += static_cast<int64_t>(size));
}

void Remove(void* block) {
  const std::lock_guard lock(meter.mutex);
  if (const auto entry = meter.sizes.extract(block))
    meter.in_use -= static_cast<int64_t>(entry.mapped());
}

template <size_t kSlot>
void* Allocate(void* self, size_t alignment, size_t size, const void* attributes) {
  void* block = reinterpret_cast<decltype(&Allocate<kSlot>)>(meter.original[kSlot])(
      self, alignment, size, attributes);
  Add(block, size);
  return block;
}

template <size_t kSlot>
void Deallocate(void* self, void* block, size_t alignment, size_t size) {
  Remove(block);
  reinterpret_cast<decltype(&Deallocate<kSlot>)>(meter.original[kSlot])(self, block, alignment,
                                                                        size);
}

template <size_t... kSlots>
void WrapSlots(const abi::AllocatorSlots& slots, std::index_sequence<kSlots...> /*all*/) {
  const std::array allocators = {reinterpret_cast<void*>(&Allocate<kSlots>)...};
  const std::array deallocators = {reinterpret_cast<void*>(&Deallocate<kSlots>)...};
  for (size_t slot = slots.allocate; slot < slots.end; ++slot)
    meter.table[abi::kTableHeaderWords + slot] =
        slot < slots.deallocate ? allocators[slot] : deallocators[slot];
}

// Returns whether this build's allocator can be wrapped.
bool Prepare(const abi::Library& library) {
  constexpr int kAnyNumaNode = -1;
  if (meter.allocator != nullptr) return true;
  auto* state = library.Find<void*()>("_ZN10tensorflow12ProcessState9singletonEv");
  auto* allocator =
      library.Find<void*(void*, int)>("_ZN10tensorflow12ProcessState15GetCPUAllocatorEi");
  const auto slots = abi::FindAllocatorSlots(library);
  if (state == nullptr || allocator == nullptr || !slots || slots->end > kMostWrapped) return false;
  meter.allocator = allocator(state(), kAnyNumaNode);
  meter.original = abi::VirtualTable(meter.allocator);
  std::copy_n(meter.original - abi::kTableHeaderWords, meter.table.size(), meter.table.begin());
  WrapSlots(*slots, std::make_index_sequence<kMostWrapped>());
  return true;
}

}  // namespace

void Apply(const abi::Library& library, MeterMemory::Action action) {
  using enum MeterMemory::Action;
  if (!Prepare(library)) return;
  const std::lock_guard lock(meter.mutex);
  if (action != kClearPeak) {
    meter.is_running = action == kStart;
    std::atomic_ref(*static_cast<void* const**>(meter.allocator)) =
        action == kStart ? &meter.table[abi::kTableHeaderWords] : meter.original;
  }
  if (action == kStop) {
    meter.sizes.clear();
    meter.in_use = 0;
  }
  if (action != kStart) meter.peak = meter.in_use.load();
}

Tensor Counted(const Tensor& tensor) {
  if (!meter.is_running || !tensor.has_value() || tensor.holds_strings()) return tensor;
  void* token = new char;
  Add(token, tensor.bytes().size());
  const auto release = [bytes = tensor.storage()](void* same) {
    Remove(same);
    delete static_cast<char*>(same);
  };
  return {tensor.dtype(), tensor.shape(), {tensor.bytes(), std::shared_ptr<void>(token, release)}};
}

int64_t BytesInUse() { return meter.in_use; }

int64_t PeakBytes() { return meter.is_running ? meter.peak.load() : -1; }

}  // namespace tfreplay::worker::memory_meter
