// Rearranges a tensor's elements. Every tensor must have a value.
#pragma once

#include <vector>

#include "tfreplay/tensor.h"

namespace tfreplay {

// Axis i of the result is axis `order[i]` of the tensor. An empty order changes nothing.
using AxisOrder = std::vector<int>;

// From NHWC to NCHW, for any rank from 2 up.
AxisOrder ChannelsFirst(size_t rank);
AxisOrder Inverse(const AxisOrder& order);
Shape Reordered(const Shape& shape, const AxisOrder& order);
// Where the element at `index` of the transposed tensor lies in the original.
int64_t IndexBefore(const Shape& shape, const AxisOrder& order, int64_t index);
// Unless the order is empty, the tensor must hold numbers.
Tensor Transposed(const Tensor& tensor, const AxisOrder& order);

inline Tensor Reshaped(const Tensor& tensor, Shape shape) {
  return {tensor.dtype(), std::move(shape), tensor.storage()};
}

// Joins them along the first axis. Throws Error if they differ in any other way.
Tensor JoinedRows(const std::vector<Tensor>& parts);

}  // namespace tfreplay
