#include "pairing/alignment.h"

#include <algorithm>
#include <unordered_map>

namespace tfreplay {
namespace {

using Keys = std::span<const AlignmentKey>;
using Places = std::pair<size_t, size_t>;

// Returns how many keys to skip in each list to reach a match, skipping as few as possible in all.
Places NextMatch(Keys a, Keys b, size_t AlignmentKey::*part) {
  std::unordered_map<size_t, size_t> in_a;
  std::unordered_map<size_t, size_t> in_b;
  Places best(a.size(), b.size());
  const auto offer = [&](size_t i, size_t j) {
    if (i + j < best.first + best.second) best = {i, j};
  };
  for (size_t n = 0; n < std::max(a.size(), b.size()) && n < best.first + best.second; ++n) {
    if (n < a.size()) in_a.try_emplace(a[n].*part, n);
    if (n < b.size()) in_b.try_emplace(b[n].*part, n);
    if (n < a.size() && in_b.contains(a[n].*part)) offer(n, in_b[a[n].*part]);
    if (n < b.size() && in_a.contains(b[n].*part)) offer(in_a[b[n].*part], n);
  }
  return best;
}

// `start` is where the two lists begin in the whole ones.
void AlignBy(size_t AlignmentKey::*part, Keys a, Keys b, Places start, std::vector<Places>& pairs) {
  while (true) {
    const auto [i, j] = NextMatch(a, b, part);
    if (part == &AlignmentKey::exact && i > 0 && j > 0)
      AlignBy(&AlignmentKey::rough, a.first(i), b.first(j), start, pairs);
    if (i == a.size() || j == b.size()) return;
    pairs.emplace_back(start.first + i, start.second + j);
    start = {start.first + i + 1, start.second + j + 1};
    a = a.subspan(i + 1);
    b = b.subspan(j + 1);
  }
}

}  // namespace

std::vector<Places> Align(Keys first, Keys second) {
  std::vector<Places> pairs;
  AlignBy(&AlignmentKey::exact, first, second, {}, pairs);
  return pairs;
}

}  // namespace tfreplay
