// Measures how far apart two tensors are, for searches that need a number and not just a verdict.
#pragma once

#include <optional>

#include "tensor/compare.h"

namespace tfreplay {

// `absolute` and relative() are infinite if the dtypes, shapes, strings, NaNs or infinities do not
// match.
struct Distance {
  bool is_identical = true;
  double absolute = 0;  // Of the element that differs most.
  double scale = 0;     // The largest finite magnitude on either side.

  // Relative to the whole tensor's scale, so that an element near zero does not make a rounding
  // error seem large.
  [[nodiscard]] double relative() const { return scale > 0 ? absolute / scale : absolute; }
  [[nodiscard]] bool Exceeds(Tolerance tolerance) const {
    return absolute > tolerance.atol + tolerance.rtol * scale;
  }
};

Distance DistanceBetween(const Tensor& a, const Tensor& b);

// The most units in the last place between two finite elements. Nothing unless both tensors hold
// floats of one type and shape.
std::optional<uint64_t> LargestUlps(const Tensor& a, const Tensor& b);

// Moves each finite float other than zero to one of its two neighbours, the same one every time.
Tensor MovedByOneUlp(const Tensor& tensor);

}  // namespace tfreplay
