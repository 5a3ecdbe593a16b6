// Sorts the keys and values that a lookup table exports. TensorFlow gives them in hash order, which
// varies from run to run.
#pragma once

#include <vector>

#include "tfreplay/tensor.h"

namespace tfreplay {

// Takes a tensor of keys and one of values, and sorts the rows of both by the keys' bytes. Any
// other list is returned unchanged.
std::vector<Tensor> SortedByKey(std::vector<Tensor> keys_and_values);

}  // namespace tfreplay
