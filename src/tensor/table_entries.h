// The keys and values that a lookup table exports, in the order of a hash that varies.
#pragma once

#include <vector>

#include "tfreplay/tensor.h"

namespace tfreplay {

// Both, with their rows in the order of the keys' bytes. Anything else comes back as it is.
std::vector<Tensor> SortedByKey(std::vector<Tensor> keys_and_values);

}  // namespace tfreplay
