// Remembers something about the contents that were used lately, in bounded memory.
#pragma once

#include <utility>
#include <vector>

#include "format/block.h"

namespace tfreplay {

// It holds two generations, so an entry is forgotten only once `generation` others have been used
// after it. Not thread-safe.
template <typename Value>
class HashMemory {
 public:
  explicit HashMemory(size_t generation) : generation_(generation) {}

  // Counts as a use. The result is null, or valid until the next call.
  const Value* Find(const ContentHash& hash) {
    if (hash == kFree) return nullptr;
    if (const Slot& slot = recent_.SlotFor(hash); slot.hash == hash) return &slot.value;
    const Slot& older = older_.SlotFor(hash);
    return older.hash == hash ? &Add(hash, older.value) : nullptr;
  }

  const Value& Add(const ContentHash& hash, Value value) {
    if (recent_.used >= generation_) older_ = std::exchange(recent_, {});
    if (2 * recent_.used >= recent_.slots.size()) recent_.Grow();
    Slot& slot = recent_.SlotFor(hash);
    recent_.used += slot.hash == hash ? 0 : 1;
    slot = {hash, std::move(value)};
    return slot.value;
  }

  // Makes a later Find quicker.
  void Prefetch(const ContentHash& hash) const {
    for (const Table* table : {&recent_, &older_})
      __builtin_prefetch(&table->slots[table->Home(hash)]);
  }

 private:
  static constexpr ContentHash kFree{};
  struct Slot {
    ContentHash hash;
    Value value{};
  };
  // It is looked into for every 3 kB that are recorded, where a std::unordered_map's nodes would
  // cost as much as hashing those. Its size is a power of two, and at most half is used.
  struct Table {
    std::vector<Slot> slots = std::vector<Slot>(16);
    size_t used = 0;

    [[nodiscard]] size_t Home(const ContentHash& hash) const {
      return hash.low & (slots.size() - 1);
    }
    // The hash's own, or else a free one.
    Slot& SlotFor(const ContentHash& hash) {
      size_t index = Home(hash);
      while (slots[index].hash != hash && slots[index].hash != kFree)
        index = (index + 1) & (slots.size() - 1);
      return slots[index];
    }
    void Grow() {
      for (Slot& slot : std::exchange(slots, std::vector<Slot>(2 * slots.size()))) {
        if (slot.hash != kFree) SlotFor(slot.hash) = std::move(slot);
      }
    }
  };

  size_t generation_;
  Table recent_;
  Table older_;
};

}  // namespace tfreplay
