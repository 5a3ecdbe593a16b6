// Remembers something about the contents that were used lately, in bounded memory.
#pragma once

#include <unordered_map>
#include <utility>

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
    if (const auto found = recent_.find(hash); found != recent_.end()) return &found->second;
    auto older = older_.extract(hash);
    return older ? &Add(hash, std::move(older.mapped())) : nullptr;
  }

  const Value& Add(const ContentHash& hash, Value value) {
    if (recent_.size() >= generation_) older_ = std::exchange(recent_, {});
    return recent_.insert_or_assign(hash, std::move(value)).first->second;
  }

 private:
  struct LowBits {
    size_t operator()(const ContentHash& hash) const noexcept { return hash.low; }
  };
  using Table = std::unordered_map<ContentHash, Value, LowBits>;

  size_t generation_;
  Table recent_;
  Table older_;
};

}  // namespace tfreplay
