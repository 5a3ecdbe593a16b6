#include "explain/loop_frames.h"

#include <algorithm>
#include <cstring>

namespace tfreplay {
namespace {

// MurmurHash64A, with TensorFlow's seed.
uint64_t HashOfLoop(std::string_view name) {
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto folded = [](uint64_t word) { return word ^ (word >> 47); };
  uint64_t hash = 0xDECAFCAFFE ^ (name.size() * kFactor);
  while (!name.empty()) {
    const size_t count = std::min(name.size(), sizeof(uint64_t));
    uint64_t word = 0;
    std::memcpy(&word, name.data(), count);
    hash = (hash ^ (count == sizeof word ? folded(word * kFactor) * kFactor : word)) * kFactor;
    name.remove_prefix(count);
  }
  return folded(folded(hash) * kFactor);
}

uint64_t Combined(uint64_t a, uint64_t b) {
  return a ^ (b + 0x9e3779b97f4a7800 + (a << 10) + (a >> 4));
}

}  // namespace

void LoopFrames::NoteEntry(std::string_view loop, Pass around) {
  around_[Combined(around.frame, Combined(around.iteration, HashOfLoop(loop)))] = around;
}

std::optional<LoopFrames::Pass> LoopFrames::Around(uint64_t frame) const {
  const auto found = around_.find(frame);
  return found != around_.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<int64_t> LoopFrames::OuterIterations(uint64_t frame) const {
  std::vector<int64_t> iterations;
  for (auto pass = Around(frame); pass && pass->frame != 0; pass = Around(pass->frame))
    iterations.insert(iterations.begin(), pass->iteration);
  return iterations;
}

}  // namespace tfreplay
