#include "measure/statistics.h"
#include <algorithm>
#include <cmath>
#include <limits>

namespace tfreplay {
namespace {

// How many of the lowest values of the signed-rank statistic have a chance of at most 2.5%
// together.
size_t RareRankSums(size_t count) {
  std::vector<double> chance(count * (count + 1) / 2 + 1);
  chance[0] = 1;
  for (size_t rank = 1; rank <= count; ++rank) {
    for (size_t sum = chance.size(); sum-- > 0;)
      chance[sum] = (chance[sum] + (sum >= rank ? chance[sum - rank] : 0)) / 2;
  }
  size_t rare = 0;
  for (double total = chance[0]; total <= 0.025;) total += chance[++rare];
  return rare;
}

}  // namespace

double Median(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::vector<double> Quantiles(std::vector<WeightedValue> values,
                              const std::vector<double>& shares) {
  std::ranges::sort(values, {}, &WeightedValue::value);
  std::vector<double> cumulative;
  cumulative.reserve(values.size());
  for (double sum = 0; const WeightedValue& entry : values)
    cumulative.push_back(sum += entry.weight);
  std::vector<double> quantiles;
  quantiles.reserve(shares.size());
  for (const double share : shares)
    quantiles.push_back(
        values.empty() ? 0
                       : values[std::ranges::lower_bound(cumulative, share * cumulative.back()) -
                                cumulative.begin()]
                             .value);
  return quantiles;
}

RatioEstimate EstimateRatio(const std::vector<double>& ratios) {
  std::vector<double> means;
  for (size_t i = 0; i < ratios.size(); ++i) {
    for (size_t j = i; j < ratios.size(); ++j)
      means.push_back((std::log(ratios[i]) + std::log(ratios[j])) / 2);
  }
  std::ranges::sort(means);
  const size_t rare = RareRankSums(ratios.size());
  if (rare == 0) return {std::exp(Median(means)), 0, std::numeric_limits<double>::infinity()};
  return {std::exp(Median(means)), std::exp(means[rare - 1]), std::exp(means[means.size() - rare])};
}

}  // namespace tfreplay
