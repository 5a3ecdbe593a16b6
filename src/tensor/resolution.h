// Tells how finely each type of float rounds.
#pragma once

#include "tfreplay/tensor.h"

namespace tfreplay {

// The gap between 1 and the next number, and the smallest magnitude that kernels keep apart from 0.
// Both are 0 for a type that has no default tolerance.
struct Resolution {
  double epsilon = 0;
  double smallest = 0;

  [[nodiscard]] constexpr bool is_half() const { return epsilon > 1e-5; }
};

constexpr Resolution ResolutionOf(DType dtype) {
  switch (dtype) {
    case DType::kFloat32:
    case DType::kComplex64:
      return {0x1p-23, 0x1p-126};
    case DType::kFloat64:
    case DType::kComplex128:
      return {0x1p-52, 0x1p-1022};
    case DType::kFloat16:
      return {0x1p-10, 0x1p-24};
    case DType::kBfloat16:
      return {0x1p-7, 0x1p-126};
    default:
      return {};
  }
}

constexpr DType Coarser(DType a, DType b) {
  return ResolutionOf(b).epsilon > ResolutionOf(a).epsilon ? b : a;
}

}  // namespace tfreplay
