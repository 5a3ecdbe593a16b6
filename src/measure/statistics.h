// Computes the medians, quantiles and confidence intervals that `bench` reports.
#pragma once

#include <optional>
#include <vector>

namespace tfreplay {

// Returns 0 if there are no values.
double Median(std::vector<double> values);

struct WeightedValue {
  float value = 0;
  float weight = 1;
};

// For each share, the least value with that share of the weight at or below it.
std::vector<double> Quantiles(std::vector<WeightedValue> values, const std::vector<double>& shares);

struct RatioEstimate {
  double ratio = 1;
  double low = 0;  // The 95% interval.
  double high = 0;

  // Each holds only if the whole interval is on that side of 1.
  [[nodiscard]] bool is_slower() const { return low > 1; }
  [[nodiscard]] bool is_faster() const { return high < 1; }
};

// A 95% interval needs at least this many ratios.
constexpr size_t kFewestRatios = 6;

// The Hodges-Lehmann estimate on a log scale, with Wilcoxon's exact interval. That assumes only
// that the ratios are independent and, if nothing differs, as likely to be r as 1/r. With too few
// ratios the interval is everything.
RatioEstimate EstimateRatio(const std::vector<double>& ratios);

}  // namespace tfreplay
