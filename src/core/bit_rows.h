// Propagates sets along the edges of a graph.
#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace tfreplay {

// A bit matrix: each row is a node's set, and each column a possible member. Indices are not
// checked.
class BitRows {
 public:
  using Edge = std::pair<int, int>;  // From, to.

  BitRows(size_t rows, size_t columns) : width_((columns + 63) / 64), words_(rows * width_) {}

  void Set(int row, int column) {
    words_[row * width_ + column / 64] |= uint64_t{1} << (column % 64);
  }
  [[nodiscard]] bool Has(int row, int column) const {
    return (words_[row * width_ + column / 64] >> (column % 64) & 1) != 0;
  }

  // Empty for a negative row.
  [[nodiscard]] std::vector<int> Members(int row) const {
    std::vector<int> members;
    for (size_t i = 0; row >= 0 && i < width_; ++i) {
      for (uint64_t word = words_[row * width_ + i]; word != 0; word &= word - 1) {
        members.push_back(static_cast<int>(i * 64) + std::countr_zero(word));
      }
    }
    return members;
  }

  // Adds each edge's source set to its destination set, until nothing changes. That takes two
  // passes if the edges are in topological order.
  void Spread(const std::vector<Edge>& edges) {
    for (uint64_t added = width_; added != 0;) {
      added = 0;
      for (const auto& [from, to] : edges) {
        for (size_t i = 0; i < width_; ++i) {
          added |= words_[from * width_ + i] & ~words_[to * width_ + i];
          words_[to * width_ + i] |= words_[from * width_ + i];
        }
      }
    }
  }

 private:
  size_t width_;
  std::vector<uint64_t> words_;
};

}  // namespace tfreplay
