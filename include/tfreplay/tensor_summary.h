// Sums up a tensor in a few numbers: its range, its mean, and how many NaNs and infinities it has.
#pragma once

#include <limits>
#include "tfreplay/tensor.h"

namespace tfreplay {

// A complex element counts as its two parts.
struct TensorSummary {
  // These three cover the finite numbers only. They are NaN if there are none, as for strings.
  double min = std::numeric_limits<double>::quiet_NaN();
  double max = min;
  double mean = min;
  int64_t nans = 0;
  int64_t positive_infinities = 0;
  int64_t negative_infinities = 0;
  int64_t zeros = 0;
  uint64_t hash = 0;  // The XXH3-64 of its bytes.

  [[nodiscard]] int64_t infinities() const { return positive_infinities + negative_infinities; }
  [[nodiscard]] bool has_nan_or_infinity() const { return nans + infinities() > 0; }
};

// Reads every element. An opaque tensor gives a default TensorSummary.
TensorSummary SummaryOf(const Tensor& tensor);

}  // namespace tfreplay
