// Cuts a part out of a tensor, and prints tensors for people.
#pragma once

#include <string>
#include <string_view>
#include "tfreplay/tensor.h"

namespace tfreplay {

// Takes NumPy's notation, such as "[0, 2:8:2, -3:]", with or without the brackets. Steps must be
// positive. Throws Error.
Tensor SliceOf(const Tensor& tensor, std::string_view slice);

// Prints the first `most` elements, with a line for each row of the last dimension.
std::string TensorText(const Tensor& tensor, int64_t most);

}  // namespace tfreplay
