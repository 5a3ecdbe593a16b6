// Measures how far a converted model's tensor is from TensorFlow's. The searches rank and pair
// values by these measures; the Judge and fidelity.h give the verdicts.
#pragma once

#include "tensor/elements.h"

namespace tfreplay {

inline bool HoldsRealValues(const Tensor& tensor) {
  return tensor.has_value() && IsRealNumber(tensor.dtype());
}

constexpr double kGrossError = 1e6;

// The root mean square of the difference, over that of `expected`. It is infinite if the shapes
// differ. Otherwise it is at most kGrossError, which is also what a NaN on one side gives.
double RelativeError(const Tensor& expected, const Tensor& actual);

// The largest error of an element, relative to its own size plus the tensor's scale. It is infinite
// for other counts, and where integers, NaNs or infinities differ.
double LargestError(const Tensor& expected, const Tensor& actual);

}  // namespace tfreplay
