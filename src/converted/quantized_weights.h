// Holds a converted model's quantised weights against TensorFlow's variables and constants.
#pragma once

#include "converted/conversion.h"

namespace tfreplay {

struct NearWeights {
  std::string ours;
  std::string theirs;
};

// Finds stored integers that clearly come from weights that `call` uses, and yet are not their
// rounding. Each channel may have any scale and offset, and each row any scale, as converters fold
// those in. Weights in an unknown layout are ignored. Throws Error if the variables cannot be read.
std::optional<NearWeights> FindNearWeights(const Conversion& conversion, const CallKey& call);

}  // namespace tfreplay
