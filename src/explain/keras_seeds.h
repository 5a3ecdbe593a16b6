// Keras seeds each initialiser and each random layer with a number from Python's `random`. That
// reaches TensorFlow as an ordinary feed, so only its value can tell whether it was left to chance.
#pragma once

#include <optional>

#include "tfreplay/tensor.h"

namespace tfreplay {

// The number in a feed that has the form of such a seed.
std::optional<uint32_t> KerasSeedIn(const Tensor& feed);

// Whether `random` gives this as one of its first seeds, after it was seeded as people do, with a
// number below 131,072. About one unseeded number in 250 passes too.
bool ComesFromSeededPython(uint32_t keras_seed);

}  // namespace tfreplay
