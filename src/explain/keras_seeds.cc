#include "explain/keras_seeds.h"

#include <algorithm>
#include <array>
#include <random>

#include "tensor/elements.h"

namespace tfreplay {
namespace {

// A seed sequence that gives the Mersenne Twister the state that `random.seed(key)` does.
struct PythonSeeding {
  using result_type = uint32_t;  // NOLINT(readability-identifier-naming): the standard's name.
  static constexpr uint32_t kWords = std::mt19937::state_size;

  uint32_t key = 0;

  // NOLINTNEXTLINE(readability-identifier-naming): likewise.
  void generate(uint32_t* state, const uint32_t* /*end*/) const {
    const auto folded = [&](uint32_t at) { return state[at - 1] ^ (state[at - 1] >> 30); };
    state[0] = 19650218;
    for (uint32_t at = 1; at < kWords; ++at) state[at] = 1812433253 * folded(at) + at;
    // One round mixes the key in, and a second, shorter by one word, spreads it.
    for (uint32_t count = 0; count < 2 * kWords - 1; ++count) {
      const uint32_t at = 1 + count % (kWords - 1);
      state[at] = count < kWords ? (state[at] ^ (folded(at) * 1664525)) + key
                                 : (state[at] ^ (folded(at) * 1566083941)) - at;
      if (at == kWords - 1) state[0] = state[at];
    }
    state[0] = 0x80000000;
  }
};

}  // namespace

std::optional<uint32_t> KerasSeedIn(const Tensor& feed) {
  // Keras draws from 1 to a billion. A small one is far likelier to be the user's own choice.
  constexpr double kLeast = 1e6, kMost = 1e9;
  const bool is_pair = feed.has_value() && feed.shape() == Shape{2} &&
                       (feed.dtype() == DType::kInt32 || feed.dtype() == DType::kInt64 ||
                        feed.dtype() == DType::kUint32);
  if (!is_pair || PartAt(feed, 1) != 0 || PartAt(feed, 0) < kLeast || PartAt(feed, 0) > kMost)
    return std::nullopt;
  return static_cast<uint32_t>(PartAt(feed, 0));
}

bool ComesFromSeededPython(uint32_t keras_seed) {
  constexpr uint32_t kKeys = 1 << 17, kFirstDraws = 32;
  for (uint32_t key = 0; key < kKeys; ++key) {
    PythonSeeding seeding{key};
    std::mt19937 generator(seeding);
    // randint(1, 1e9) takes the top 30 bits of a draw.
    for (uint32_t draw = 0; draw < kFirstDraws; ++draw) {
      if ((generator() >> 2) + 1 == keras_seed) return true;
    }
  }
  return false;
}

}  // namespace tfreplay
