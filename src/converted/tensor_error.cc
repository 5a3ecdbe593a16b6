#include "converted/tensor_error.h"

#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "tensor/numbers.h"

namespace tfreplay {

double RelativeError(const Tensor& expected, const Tensor& actual) {
  if (expected.shape() != actual.shape() || expected.holds_strings() != actual.holds_strings() ||
      !expected.has_value() || !actual.has_value() ||
      PartsPerElement(expected.dtype()) != PartsPerElement(actual.dtype()))
    return INFINITY;
  if (DTypeSize(expected.dtype()) == 0 || DTypeSize(actual.dtype()) == 0)
    return expected.bytes() == actual.bytes() ? 0 : 1;
  const Numbers wanted(expected), got(actual);
  double signal = 0, noise = 0;
  for (int64_t i = 0; i < wanted.size(); ++i) {
    if (std::isfinite(wanted[i])) signal += wanted[i] * wanted[i];
    if (wanted[i] != got[i] && !(std::isnan(wanted[i]) && std::isnan(got[i])))
      noise += std::pow(wanted[i] - got[i], 2);
  }
  if (noise == 0) return 0;
  const double error = std::sqrt(noise / (signal > 0 ? signal : 1));
  return error < kGrossError ? error : kGrossError;
}

double LargestError(const Tensor& expected, const Tensor& actual) {
  if (!HoldsRealValues(expected) || !HoldsRealValues(actual) ||
      expected.element_count() != actual.element_count())
    return INFINITY;
  // An attention mask's huge numbers would hide every error beside them.
  constexpr double kHuge = 1e4;
  const Numbers wanted(expected), got(actual);
  double squares = 0, count = 0;
  for (int64_t i = 0; i < wanted.size(); ++i) {
    if (!std::isfinite(wanted[i]) || (std::abs(wanted[i]) >= kHuge && wanted[i] == got[i]))
      continue;
    squares += wanted[i] * wanted[i];
    ++count;
  }
  const double scale = count > 0 ? std::sqrt(squares / count) : 0;
  const bool is_exact = !IsFloating(expected.dtype()) || !IsFloating(actual.dtype());
  double largest = 0;
  for (int64_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i] == got[i] || (std::isnan(wanted[i]) && std::isnan(got[i]))) continue;
    const double error = std::abs(wanted[i] - got[i]) / (std::abs(wanted[i]) + scale);
    if (is_exact || !std::isfinite(error)) return INFINITY;
    largest = std::max(largest, error);
  }
  return largest;
}

}  // namespace tfreplay
