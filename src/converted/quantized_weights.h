// Holds a converted model's quantised weights against TensorFlow's variables.
#pragma once

#include "interchange/converted_file.h"
#include "replay/variables.h"

namespace tfreplay {

struct NearWeights {
  std::string ours;
  std::string theirs;
};

// Finds stored integers that clearly come from one of the variables, and yet are more than a
// rounding away from it. Each channel may have any scale and offset. Weights in an unknown layout
// are ignored.
std::optional<NearWeights> FindNearWeights(const ConvertedFile& file,
                                           const std::vector<Variable>& variables);

}  // namespace tfreplay
