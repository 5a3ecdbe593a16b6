#include "converted/rounding_fit.h"

#include <algorithm>

#include "measure/statistics.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

struct WeightPoint {
  double weight = 0;
  double integer = 0;
  double fitted = 0;
  double leverage = 0;  // The variance of `fitted`, as a share of that of one rounding.
};
using WeightChannel = std::vector<WeightPoint>;

// TensorFlow has its channels last.
std::vector<WeightChannel> SampleChannels(const Tensor& weights, const Tensor& integers,
                                          int64_t channels, bool has_channels_first) {
  constexpr int64_t kMostChannels = 32, kFewestPoints = 8, kMostRows = 256;
  const int64_t rows = weights.element_count() / channels, count = std::min(rows, kMostRows);
  std::vector<WeightChannel> sample(rows < kFewestPoints ? 0 : std::min(channels, kMostChannels));
  for (int64_t j = 0; j < std::ssize(sample); ++j) {
    const int64_t channel = j * channels / std::ssize(sample);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = i * rows / count, place = row * channels + channel;
      sample[j].push_back({static_cast<double>(PartAt(weights, place)),
                           static_cast<double>(PartAt(
                               integers, has_channels_first ? channel * rows + row : place))});
      if (!std::isfinite(sample[j].back().weight)) return {};
    }
  }
  return sample;
}

double MeanOfChannel(const WeightChannel& channel, double WeightPoint::*part) {
  double sum = 0;
  for (const WeightPoint& point : channel) sum += point.*part;
  return sum / static_cast<double>(channel.size());
}

// Returns the line's slope.
double FitLine(WeightChannel& channel) {
  const double mean_x = MeanOfChannel(channel, &WeightPoint::weight);
  const double mean_y = MeanOfChannel(channel, &WeightPoint::integer);
  double covariance = 0, variance = 0;
  for (const WeightPoint& point : channel) {
    covariance += (point.weight - mean_x) * (point.integer - mean_y);
    variance += std::pow(point.weight - mean_x, 2);
  }
  if (variance == 0) variance = 1;
  for (WeightPoint& point : channel) {
    point.fitted = mean_y + covariance / variance * (point.weight - mean_x);
    point.leverage =
        1 / static_cast<double>(channel.size()) + std::pow(point.weight - mean_x, 2) / variance;
  }
  return covariance / variance;
}

// A normalisation in front of a layer is folded into the rows of its weights.
void FitRowScales(std::vector<WeightChannel>& sample) {
  constexpr int kRounds = 8;
  std::vector<double> slopes(sample.size());
  for (int round = 0; round < kRounds; ++round) {
    std::ranges::transform(sample, slopes.begin(), FitLine);
    for (size_t row = 0; row < sample.front().size(); ++row) {
      const auto scaled = [&](size_t j) { return slopes[j] * sample[j][row].weight; };
      double covariance = 0, power = 0;
      for (size_t j = 0; j < sample.size(); ++j) {
        covariance += scaled(j) * (sample[j][row].integer - sample[j][row].fitted);
        power += std::pow(scaled(j), 2);
      }
      for (size_t j = 0; j < sample.size() && power > 0; ++j) {
        WeightPoint& point = sample[j][row];
        point.fitted += scaled(j) * covariance / power;
        point.leverage += std::pow(scaled(j), 2) / power;
        point.weight *= 1 + covariance / power;
      }
    }
  }
}

RoundingFit Measured(const std::vector<WeightChannel>& sample) {
  // Rounding moves a number by half a step at most. The fit itself is allowed three of its standard
  // deviations, where that of one rounding is 0.29.
  constexpr double kHalfStep = 0.5, kFitAllowance = 3 * 0.29;
  std::vector<double> residuals, spreads;
  double strays = 0;
  for (const WeightChannel& channel : sample) {
    const double mean = MeanOfChannel(channel, &WeightPoint::integer);
    for (const WeightPoint& point : channel) {
      residuals.push_back(std::abs(point.integer - point.fitted));
      spreads.push_back(std::abs(point.integer - mean));
      strays += residuals.back() > kHalfStep + kFitAllowance * std::sqrt(point.leverage) ? 1 : 0;
    }
  }
  return {Median(residuals), Median(spreads), strays / static_cast<double>(residuals.size())};
}

RoundingFit FitOf(std::vector<WeightChannel> sample) {
  constexpr size_t kFewestForRowScales = 2;
  if (sample.empty()) return {};
  std::ranges::for_each(sample, FitLine);
  RoundingFit fit = Measured(sample);
  if (sample.size() < kFewestForRowScales) return fit;
  // So many scales would make unrelated numbers look alike, so they only clear strays.
  FitRowScales(sample);
  fit.stray_share = std::min(fit.stray_share, Measured(sample).stray_share);
  return fit;
}

}  // namespace

RoundingFit FitRounding(const Tensor& weights, const Tensor& integers) {
  const Shape& shape = weights.shape();
  RoundingFit best;
  // The channels of a depthwise filter are its last two axes.
  for (const int64_t channels : {shape.back(), shape.back() * shape[shape.size() - 2]}) {
    for (const bool has_channels_first : {false, true})
      best = std::ranges::min(
          best, FitOf(SampleChannels(weights, integers, channels, has_channels_first)), {},
          &RoundingFit::residual);
  }
  return best;
}

}  // namespace tfreplay
