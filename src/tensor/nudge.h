// Moves a tensor's floats by a few units in the last place, for a control run.
#pragma once

#include "tfreplay/tensor.h"

namespace tfreplay {

struct Nudge {
  int ulps = 0;  // Its negative makes exactly the opposite moves.
  // The units are this type's, if it is coarser than the tensor's.
  DType precision = DType::kInvalid;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated body.
  auto operator<=>(const Nudge&) const = default;
};

// Numbers of equal magnitude move alike, so ties, symmetries and exact cancellations survive. Whole
// numbers and simple fractions carry no rounding, and stay. A scalar is usually a coefficient, such
// as 0.999, whose complement matters, so it moves by only one unit of its own type.
Tensor Nudged(const Tensor& tensor, Nudge nudge);

}  // namespace tfreplay
