#pragma once

#include <string>

#include "tensor/compare.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// `comparison` is that of the two tensors, at this tolerance.
Difference DescribeDifference(CallId call, std::string name, const Tensor& expected,
                              const Tensor& actual, const Comparison& comparison,
                              Tolerance tolerance);

}  // namespace tfreplay
