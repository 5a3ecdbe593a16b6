// Reads single elements of any dtype, as numbers and as text. Except in Preview, the tensor must
// have a value and an index must be in range: neither is checked.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tfreplay/tensor.h"

namespace tfreplay {

// A complex element is two parts; any other number is one.
int PartsPerElement(DType dtype);
// Integers and booleans count.
inline bool IsRealNumber(DType dtype) {
  return DTypeSize(dtype) > 0 && PartsPerElement(dtype) == 1;
}
inline size_t PartSize(DType dtype) { return DTypeSize(dtype) / PartsPerElement(dtype); }

// Part `index` of a numeric tensor. A long double holds every one of them exactly.
long double PartAt(const Tensor& tensor, int64_t index);

// The shortest text that reads back as the same value: "0.1", "-inf", "true".
std::string PartText(const Tensor& tensor, int64_t index);

// The same for a whole element. A string is quoted, escaped and cut short; finding it takes a pass
// over all of the tensor's strings.
std::string ElementText(const Tensor& tensor, int64_t index);

// "[1, 2, 3, ...]", or a scalar alone.
std::string Preview(const Tensor& tensor, int64_t most);

// Turns a row-major index into an index for each dimension.
std::vector<int64_t> Coordinates(const Shape& shape, int64_t index);

// Converts numbers to another dtype, rounding floats. Throws Error if a value does not fit.
Tensor Cast(const Tensor& tensor, DType dtype);

}  // namespace tfreplay
