#include "core/small_float.h"

#include <algorithm>
#include <limits>

namespace tfreplay {
namespace {

enum class Specials {
  kIeee,            // The top exponent holds infinities and NaNs.
  kNanIsAllOnes,    // No infinity.
  kNanIsMinusZero,  // No infinity, and one zero.
  kNone,
};

struct Format {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;

  [[nodiscard]] uint32_t sign() const { return 1U << (exponent_bits + mantissa_bits); }
  [[nodiscard]] uint32_t top_exponent() const { return sign() - (1U << mantissa_bits); }
  [[nodiscard]] uint32_t nan() const {
    return specials == Specials::kNanIsMinusZero ? sign() : sign() - 1;
  }
  [[nodiscard]] uint32_t largest() const {
    if (specials == Specials::kIeee) return top_exponent() - 1;
    return sign() - (specials == Specials::kNanIsAllOnes ? 2 : 1);
  }
};

Format FormatOf(DType dtype) {
  switch (dtype) {
    case DType::kFloat16:
      return {5, 10, 15, Specials::kIeee};
    case DType::kBfloat16:
      return {8, 7, 127, Specials::kIeee};
    case DType::kFloat8E5m2:
      return {5, 2, 15, Specials::kIeee};
    case DType::kFloat8E4m3fn:
      return {4, 3, 7, Specials::kNanIsAllOnes};
    case DType::kFloat8E4m3fnuz:
      return {4, 3, 8, Specials::kNanIsMinusZero};
    case DType::kFloat8E4m3b11fnuz:
      return {4, 3, 11, Specials::kNanIsMinusZero};
    case DType::kFloat8E5m2fnuz:
      return {5, 2, 16, Specials::kNanIsMinusZero};
    default:
      return {2, 1, 1, Specials::kNone};
  }
}

}  // namespace

double DecodeSmallFloat(DType dtype, uint16_t bits) {
  const Format format = FormatOf(dtype);
  const uint32_t magnitude = bits & (format.sign() - 1);
  const double sign = (bits & format.sign()) != 0 ? -1 : 1;
  if (format.specials == Specials::kIeee && magnitude == format.top_exponent()) {
    return sign * std::numeric_limits<double>::infinity();
  }
  if (magnitude > format.largest() ||
      (format.specials == Specials::kNanIsMinusZero && bits == format.nan())) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  const int exponent = std::max(static_cast<int>(magnitude >> format.mantissa_bits), 1);
  const uint32_t significand =
      magnitude - (static_cast<uint32_t>(exponent - 1) << format.mantissa_bits);
  return sign * std::ldexp(significand, exponent - format.bias - format.mantissa_bits);
}

uint16_t EncodeSmallFloat(DType dtype, double value) {
  const Format format = FormatOf(dtype);
  if (std::isnan(value)) return format.nan();
  const double size = std::min(std::abs(value), std::numeric_limits<double>::max());
  const int exponent = size == 0 ? 1 : std::max(std::ilogb(size) + format.bias, 1);
  // A significand that rounds up to the next power of two carries into the exponent by itself.
  auto magnitude = static_cast<uint32_t>(std::nearbyint(
                       std::ldexp(size, format.bias + format.mantissa_bits - exponent))) +
                   (static_cast<uint32_t>(exponent - 1) << format.mantissa_bits);
  if (magnitude > format.largest()) {
    if (format.specials != Specials::kIeee) return format.nan();
    magnitude = format.top_exponent();
  }
  const bool signed_zero_exists = format.specials != Specials::kNanIsMinusZero;
  return magnitude |
         (std::signbit(value) && (magnitude != 0 || signed_zero_exists) ? format.sign() : 0);
}

}  // namespace tfreplay
