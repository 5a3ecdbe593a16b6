#pragma once

#include <string>

#include "tensor/compare.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// `comparison` is that of the two tensors, at this tolerance.
Difference DescribeDifference(CallId call, std::string name, const Tensor& expected,
                              const Tensor& actual, const Comparison& comparison,
                              Tolerance tolerance);

// Nothing unless both have values, of one type and shape.
std::optional<DifferenceMap> MapDifference(const Tensor& expected, const Tensor& actual,
                                           Tolerance tolerance);

// The comparison's largest error over its tolerance. Infinite if there is no such number.
double ShareOfTolerance(const Comparison& comparison, Tolerance tolerance);

}  // namespace tfreplay
