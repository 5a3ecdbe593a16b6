// Assigns time spans to the rows of a timeline, so that no two spans on one row touch. A span takes
// O(log rows) if the spans come in the order of their starts.
#pragma once

#include <cstdint>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

namespace tfreplay {

class Lanes {
 public:
  // The lowest free row. Spans that come in the order of their starts need the fewest rows.
  uint32_t Take(int64_t start, int64_t end) {
    // A row that was free at a later start may still be busy at this one.
    if (start < std::exchange(last_start_, start)) {
      for (; !free_.empty(); free_.pop()) busy_.emplace(ends_[free_.top()], free_.top());
    }
    for (; !busy_.empty() && busy_.top().first < start; busy_.pop()) free_.push(busy_.top().second);
    if (free_.empty()) {
      free_.push(static_cast<uint32_t>(ends_.size()));
      ends_.emplace_back();
    }
    const uint32_t row = free_.top();
    free_.pop();
    busy_.emplace(ends_[row] = end, row);
    return row;
  }

 private:
  template <typename T>
  using LowestFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

  int64_t last_start_ = 0;
  std::vector<int64_t> ends_;
  LowestFirst<std::pair<int64_t, uint32_t>> busy_;
  LowestFirst<uint32_t> free_;
};

}  // namespace tfreplay
