#include "converted/quantized_weights.h"

#include <cmath>

#include "core/dtype.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

// Medians, in steps of the integers.
struct LineFit {
  double residual = INFINITY;
  double spread = 0;
};

double MedianOf(std::vector<double> numbers) {
  std::ranges::nth_element(numbers, numbers.begin() + std::ssize(numbers) / 2);
  return numbers[numbers.size() / 2];
}

// Fits a line through a sample of each of a few channels. TensorFlow has its channels last.
LineFit FitOf(const Tensor& ours, const Tensor& theirs, int64_t channels, bool has_channels_first) {
  constexpr int64_t kMostChannels = 16, kFewestPoints = 8, kMostRows = 256;
  const int64_t rows = ours.element_count() / channels, count = std::min(rows, kMostRows);
  if (rows < kFewestPoints) return {};
  std::vector<double> residuals, spreads;
  for (int64_t channel = 0; channel < channels; channel += 1 + channels / kMostChannels) {
    std::vector<std::pair<double, double>> points;
    double mean_x = 0, mean_y = 0, covariance = 0, variance = 0;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = i * rows / count;
      const auto& [x, y] = points.emplace_back(
          PartAt(ours, row * channels + channel),
          PartAt(theirs, has_channels_first ? channel * rows + row : row * channels + channel));
      mean_x += x / static_cast<double>(count);
      mean_y += y / static_cast<double>(count);
    }
    for (const auto& [x, y] : points) {
      covariance += (x - mean_x) * (y - mean_y);
      variance += (x - mean_x) * (x - mean_x);
    }
    if (!std::isfinite(covariance)) return {};
    for (const auto& [x, y] : points) {
      residuals.push_back(
          std::abs(y - mean_y - (variance > 0 ? covariance / variance : 0) * (x - mean_x)));
      spreads.push_back(std::abs(y - mean_y));
    }
  }
  return {MedianOf(residuals), MedianOf(spreads)};
}

LineFit BestFitOf(const Tensor& ours, const Tensor& theirs) {
  const Shape& shape = ours.shape();
  LineFit best;
  // The channels of a depthwise filter are its last two axes.
  for (const int64_t channels : {shape.back(), shape.back() * shape[shape.size() - 2]}) {
    for (const bool has_channels_first : {false, true})
      best = std::ranges::min(best, FitOf(ours, theirs, channels, has_channels_first), {},
                              &LineFit::residual);
  }
  return best;
}

}  // namespace

std::optional<NearWeights> FindNearWeights(const ConvertedFile& file,
                                           const std::vector<Variable>& variables) {
  // Rounding leaves a quarter of a step. Unrelated numbers leave nearly all of their spread.
  constexpr double kMostSteps = 0.75, kMostOfSpread = 0.35;
  constexpr int64_t kFewestWeights = 64;
  const std::vector<ModelValue>& values = file.graph().values;
  for (int value = 0; value < std::ssize(values); ++value) {
    const Tensor theirs = values[value].is_constant ? file.ConstantAt(value) : Tensor();
    if ((theirs.dtype() != DType::kInt8 && theirs.dtype() != DType::kUint8) ||
        theirs.element_count() < kFewestWeights)
      continue;
    LineFit best;
    std::string label;
    for (const Variable& variable : variables) {
      const Tensor& ours = variable.value;
      if (!ours.has_value() || TraitsOf(ours.dtype()).kind != DTypeClass::kFloat ||
          ours.shape().size() < 2 || ours.element_count() != theirs.element_count())
        continue;
      if (const LineFit fit = BestFitOf(ours, theirs); fit.residual < best.residual)
        std::tie(best, label) = std::pair(fit, variable.label());
    }
    if (best.residual > kMostSteps && best.residual < kMostOfSpread * best.spread)
      return NearWeights{label, values[value].name};
  }
  return std::nullopt;
}

}  // namespace tfreplay
