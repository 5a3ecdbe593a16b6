#include "tfdbg/watched_summary.h"

#include <algorithm>
#include <cmath>

namespace tfreplay {

TensorSummary WatchedSummary(const WatchKey& key, const Tensor& value) {
  if (key.debug_op == "DebugNanCount" && value.dtype() == DType::kInt64 &&
      value.bytes().size() == sizeof(int64_t))
    return {.nans = value.Values<int64_t>()[0]};
  // The places of the figures in DebugNumericSummary's output.
  enum Part {
    kNans = 2,
    kNegativeInfinities,
    kZeros = 5,
    kPositiveInfinities = 7,
    kMin,
    kMax,
    kMean
  };
  if (key.debug_op != "DebugNumericSummary" || value.dtype() != DType::kFloat64 ||
      value.bytes().size() <= kMean * sizeof(double))
    return SummaryOf(value);
  const std::vector<double> parts = value.Values<double>();
  const auto count = [&](Part part) {
    return parts[part] > 0 ? static_cast<int64_t>(std::min(parts[part], 0x1p60)) : 0;
  };
  const auto finite = [&](Part part) {
    return std::isfinite(parts[part]) ? parts[part] : TensorSummary().min;
  };
  return {finite(kMin),
          finite(kMax),
          finite(kMean),
          count(kNans),
          count(kPositiveInfinities),
          count(kNegativeInfinities),
          count(kZeros)};
}

}  // namespace tfreplay
