// Aligns two sequences, such as the calls of two runs or the nodes of two graphs.
#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace tfreplay {

// Two hashes of an item. Items that agree in the first also agree in the second.
struct AlignmentKey {
  size_t exact = 0;
  size_t rough = 0;
};

// Returns pairs of indices, both rising. It pairs equal exact keys, skipping as few items as it
// can to reach the next pair. Between those pairs it does the same with the rough keys.
std::vector<std::pair<size_t, size_t>> Align(std::span<const AlignmentKey> first,
                                             std::span<const AlignmentKey> second);

inline size_t MixHashes(size_t seed, size_t value) {
  return seed ^ (value + 0x9e3779b97f4a7c15 + (seed << 12) + (seed >> 4));
}

}  // namespace tfreplay
