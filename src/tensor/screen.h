// The vector part of comparing floats. It uses the widest vectors that this CPU has.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "tensor/compare.h"

namespace tfreplay {

// How many floats or doubles are beyond the tolerance. Nothing if any needs a closer look: one too
// near the limit to tell, an infinity or a NaN, or one whose share of its tolerance is above
// `worst` by more than rounding.
template <typename Float>
std::optional<int64_t> Screen(std::string_view actual, std::string_view expected,
                              Tolerance tolerance, double worst);

}  // namespace tfreplay
