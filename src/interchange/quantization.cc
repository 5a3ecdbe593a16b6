#include "interchange/quantization.h"

#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "tensor/numbers.h"

namespace tfreplay {
namespace {

std::pair<double, double> IntegerLimits(DType dtype) {
  const double count = std::ldexp(1, static_cast<int>(8 * DTypeSize(dtype)));
  if (TraitsOf(dtype).kind == DTypeClass::kSigned) return {-count / 2, count / 2 - 1};
  return {0, count - 1};
}

double ZeroPointAt(const Quantization& quantization, size_t index) {
  const std::vector<int64_t>& points = quantization.zero_points;
  return points.empty() ? 0 : static_cast<double>(points[index % points.size()]);
}

}  // namespace

Tensor Dequantized(const Tensor& tensor, const Quantization& quantization) {
  if (!quantization.is_set() || !tensor.has_value() || IsFloating(tensor.dtype()) ||
      DTypeSize(tensor.dtype()) == 0)
    return tensor;
  const Shape& shape = tensor.shape();
  int64_t stride = 1;
  for (size_t axis = std::max(quantization.axis, 0) + size_t{1}; axis < shape.size(); ++axis)
    stride *= shape[axis];
  std::vector<float> reals(tensor.element_count());
  for (int64_t i = 0; i < std::ssize(reals); ++i) {
    const size_t channel = i / stride % quantization.scales.size();
    reals[i] = static_cast<float>(quantization.scales[channel] *
                                  (PartAt(tensor, i) - ZeroPointAt(quantization, channel)));
  }
  return Tensor::FromValues(DType::kFloat32, shape, reals);
}

Tensor Quantized(const Tensor& tensor, const Quantization& quantization, DType dtype) {
  const auto [least, greatest] = IntegerLimits(dtype);
  const Numbers reals(tensor);
  std::vector<double> integers(reals.size());
  for (int64_t i = 0; i < reals.size(); ++i) {
    const double nearest =
        std::round(reals[i] / quantization.scales.front()) + ZeroPointAt(quantization, 0);
    integers[i] = std::clamp(nearest, least, greatest);
  }
  return Cast(Tensor::FromValues(DType::kFloat64, tensor.shape(), integers), dtype);
}

std::pair<double, double> RangeOf(const Quantization& quantization, DType dtype) {
  const auto [least, greatest] = IntegerLimits(dtype);
  const double scale = quantization.scales.front(), zero = ZeroPointAt(quantization, 0);
  return {scale * (least - zero), scale * (greatest - zero)};
}

}  // namespace tfreplay
