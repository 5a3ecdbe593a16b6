// Tells whether two tensors agree within a tolerance, and where they differ most.
#pragma once

#include <cstdint>

#include "tfreplay/tensor.h"

namespace tfreplay {

// Finite values are close when |actual - expected| <= atol + rtol * |expected|.
struct Tolerance {
  double rtol = 0;
  double atol = 0;
};

Tolerance DefaultTolerance(DType dtype);

enum class Agreement {
  kIdentical,  // Bit for bit, except that any NaN equals any NaN.
  kClose,
  kValuesDiffer,
  kShapesDiffer,
  kTypesDiffer,
  kNoValue,  // One side is opaque.
};

struct Comparison {
  Agreement agreement = Agreement::kIdentical;
  int64_t beyond_tolerance = 0;  // Elements.
  // The row-major index of the element that is furthest out for its tolerance, or -1. The errors
  // below are that element's. They are infinite for strings that differ in more than their floats,
  // and where a NaN or an infinity has no match.
  int64_t worst = -1;
  double absolute_error = 0;
  double relative_error = 0;
  double share_of_tolerance = 0;
};

Comparison Compare(const Tensor& actual, const Tensor& expected, Tolerance tolerance);

inline bool AreBitForBit(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape() && a.has_value() && b.has_value() &&
         a.bytes() == b.bytes();
}

}  // namespace tfreplay
