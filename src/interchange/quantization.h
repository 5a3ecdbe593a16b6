// Converts between a quantised model's integers and the real numbers that they stand for.
#pragma once

#include <utility>
#include <vector>

#include "tfreplay/tensor.h"

namespace tfreplay {

// An integer q stands for scale * (q - zero_point).
struct Quantization {
  std::vector<float> scales;  // Empty if it is not quantised. Several go along `axis`.
  std::vector<int64_t> zero_points;
  int axis = 0;

  [[nodiscard]] bool is_set() const { return !scales.empty(); }
};

// The real numbers that a quantised tensor stands for, as float32. Any other comes back as it is.
Tensor Dequantized(const Tensor& tensor, const Quantization& quantization);
// The nearest integers of that type. `quantization` must have one scale.
Tensor Quantized(const Tensor& tensor, const Quantization& quantization, DType dtype);
// The least and the greatest real number that those integers can stand for.
std::pair<double, double> RangeOf(const Quantization& quantization, DType dtype);

}  // namespace tfreplay
