// Extracts the numbers from a serialised tf.Summary. A fetched summary is a string, but the floats
// in it need a tolerance like any others.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tfreplay/tensor.h"

namespace tfreplay {

struct SummaryNumbers {
  // Each scalar, and each histogram's minimum, maximum, mean and root mean square. Buckets are
  // left out, since the least rounding can move a value from one to the next.
  Tensor values;
  std::vector<std::string> labels;
  std::string rest;  // All else, such as tags and images, which must match exactly.
};

// Nothing unless the tensor is one serialised Summary.
std::optional<SummaryNumbers> NumbersIn(const Tensor& summary);

}  // namespace tfreplay
