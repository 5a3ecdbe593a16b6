// Compares a block of floats or doubles with vector instructions. This is the fast path of
// compare.cc, and uses AVX2 if the CPU has it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "tensor/compare.h"

namespace tfreplay {

// Returns how many elements are beyond the tolerance. Both blocks must have the same size.
//
// Returns nothing if the scalar code must decide. That is so if an element is too near the limit to
// tell, is an infinity or a NaN, or uses a larger share of its tolerance than `worst`.
template <typename Float>
std::optional<int64_t> Screen(std::string_view actual, std::string_view expected,
                              Tolerance tolerance, double worst);

}  // namespace tfreplay
