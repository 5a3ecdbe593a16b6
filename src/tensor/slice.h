#pragma once

#include <string>
#include <string_view>
#include "tfreplay/tensor.h"

namespace tfreplay {

// Takes NumPy's notation, such as "[0, 2:8:2, -3:]", with or without the brackets. Steps must be
// positive. Throws Error.
Tensor SliceOf(const Tensor& tensor, std::string_view slice);

// Its elements, a line for each run of the last dimension, cut off after about `most`.
std::string TensorText(const Tensor& tensor, int64_t most);

}  // namespace tfreplay
