#include "tensor/nudge.h"

#include <bit>
#include <cmath>

#include "tensor/numbers.h"
#include "tensor/resolution.h"

namespace tfreplay {
namespace {

// An id that is stored as a float32 is at most this large.
constexpr double kLargestWhole = 0x1p24;

// A large power of two often lies just at the limit of an integer type. To move it would show an
// overflow as a jump, which would then excuse a change in how an op overflows.
bool IsExact(double size) {
  int exponent = 0;
  return size <= kLargestWhole ? size * 256 == std::floor(size * 256)
                               : std::frexp(size, &exponent) == 0.5;
}

double Moved(double number, double step, int seed) {
  const double size = std::abs(number);
  if (!std::isfinite(number) || IsExact(size)) return number;
  uint64_t mixed = (std::bit_cast<uint64_t>(size) + seed) * 0x9E3779B97F4A7C15;
  mixed = (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93;
  constexpr uint64_t kSignAndExponent = 0xFFF0'0000'0000'0000;
  const double power = std::bit_cast<double>(std::bit_cast<uint64_t>(number) & kSignAndExponent);
  return number + (mixed >> 63 != 0 ? step : -step) * power;
}

template <typename Float>
Tensor MovedAs(DType dtype, const Tensor& tensor, double step, int seed) {
  const Numbers numbers(tensor);
  std::vector<Float> moved(numbers.size());
  for (int64_t i = 0; i < numbers.size(); ++i) {
    moved[i] = static_cast<Float>(Moved(numbers[i], step, seed));
    // A mask may hold the largest number there is.
    if (!std::isfinite(moved[i])) moved[i] = static_cast<Float>(numbers[i]);
  }
  return Tensor::FromValues(dtype, tensor.shape(), moved);
}

}  // namespace

Tensor Nudged(const Tensor& tensor, Nudge nudge) {
  const DType dtype = tensor.dtype();
  const Resolution own = ResolutionOf(dtype);
  if (nudge.ulps == 0 || own.epsilon == 0 || !tensor.has_value()) return tensor;
  const double step = tensor.shape().empty()
                          ? std::copysign(own.epsilon, nudge.ulps)
                          : nudge.ulps * ResolutionOf(Coarser(dtype, nudge.precision)).epsilon;
  const int seed = std::abs(nudge.ulps);
  if (own.is_half()) return Cast(MovedAs<float>(DType::kFloat32, tensor, step, seed), dtype);
  return PartSize(dtype) == sizeof(float) ? MovedAs<float>(dtype, tensor, step, seed)
                                          : MovedAs<double>(dtype, tensor, step, seed);
}

}  // namespace tfreplay
