// How far apart two tensors are, where a yes or no will not do.
#pragma once

#include <optional>

#include "tensor/compare.h"

namespace tfreplay {

// Both figures are infinite where types, shapes, strings, NaNs or infinities do not match.
struct Distance {
  bool is_identical = true;
  double absolute = 0;  // Of the element that differs most.
  double scale = 0;     // The largest finite magnitude on either side.

  // To the tensor's scale, so that an element near zero does not make rounding look large.
  [[nodiscard]] double relative() const { return scale > 0 ? absolute / scale : absolute; }
  [[nodiscard]] bool Exceeds(Tolerance tolerance) const {
    return absolute > tolerance.atol + tolerance.rtol * scale;
  }
};

Distance DistanceBetween(const Tensor& a, const Tensor& b);

// The most units in the last place between two finite elements. Nothing unless both tensors hold
// floats of one type and shape.
std::optional<uint64_t> LargestUlps(const Tensor& a, const Tensor& b);

// Each finite float but zero becomes one of its two neighbours, the same one every time.
Tensor MovedByOneUlp(const Tensor& tensor);

}  // namespace tfreplay
