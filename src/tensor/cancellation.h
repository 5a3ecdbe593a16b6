// Recognises, from two tensors alone, what is left when numbers near 1 cancel.
#pragma once

#include "tfreplay/tensor.h"

namespace tfreplay {

// Whether both hold only a few ULPs of 1, and are either too short to have a scale of their own, or
// noise: of both signs, of one size, and unrelated. They are floats of one type and shape.
bool AreCancellationNoise(const Tensor& first, const Tensor& second);

}  // namespace tfreplay
