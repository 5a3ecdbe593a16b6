// Converts floating-point formats of 16 bits or fewer to and from double. `dtype` must be such a
// format.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "tfreplay/tensor.h"

namespace tfreplay {

double DecodeSmallFloat(DType dtype, uint16_t bits);

// Rounds to the nearest, ties to even. Overflow gives an infinity, or NaN where there is none.
uint16_t EncodeSmallFloat(DType dtype, double value);

}  // namespace tfreplay
