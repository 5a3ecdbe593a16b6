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

// tf.summary.histogram writes a float64 row for each bucket: its two edges and its count. The edges
// are only as exact as float32, and rounding may move a few values to the next bucket. This returns
// `buckets` in float32, with the counts of `like` wherever that is all that sets the two apart.
// Nothing unless both are such tensors, of one shape.
std::optional<Tensor> BucketsLike(const Tensor& buckets, const Tensor& like);

}  // namespace tfreplay
