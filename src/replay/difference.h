// Describes how two tensors differ, in the form that findings and charts show.
#pragma once

#include <string>

#include "tensor/yardstick.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// `comparison` must be the result of comparing these two tensors at this tolerance.
Difference DescribeDifference(CallId call, std::string name, const Tensor& expected,
                              const Tensor& actual, const Comparison& comparison,
                              Tolerance tolerance);

// Returns nothing unless both tensors have values, of the same type and shape. It visits every
// element, so it is slow for a large tensor. A yardstick takes the place of the tolerance.
std::optional<DifferenceMap> MapDifference(const Tensor& expected, const Tensor& actual,
                                           Tolerance tolerance, Yardstick* yardstick = nullptr);

// Returns the largest error as a multiple of its tolerance, or infinity if that is undefined.
double ShareOfTolerance(const Comparison& comparison, Tolerance tolerance);

}  // namespace tfreplay
