#include "tensor/local_scale.h"

#include <algorithm>
#include <cmath>

namespace tfreplay {
namespace {

// Visits all of a few places, or else places that fall into no rhythm with any shape.
void ForSample(int64_t count, int64_t most, const auto& visit) {
  constexpr double kGoldenRatio = 0.6180339887498949;
  double fraction = 0;
  for (int64_t i = 0; i < std::min(count, most); ++i) {
    visit(count <= most ? i : static_cast<int64_t>(fraction * static_cast<double>(count)));
    fraction += fraction + kGoldenRatio < 1 ? kGoldenRatio : kGoldenRatio - 1;
  }
}

struct GeometricMean {
  double sum = 0;
  int count = 0;

  void Add(double magnitude) {
    if (magnitude == 0 || !std::isfinite(magnitude)) return;
    sum += std::log(magnitude);
    ++count;
  }
  [[nodiscard]] double value() const { return count > 0 ? std::exp(sum / count) : 0; }
};

}  // namespace

LocalScale::LocalScale(const Shape& shape, Magnitude magnitude)
    : magnitude_(std::move(magnitude)), count_(ElementCount(shape)) {
  constexpr int kSample = 256;
  GeometricMean mean;
  ForSample(count_, kSample, [&](int64_t element) { mean.Add(magnitude_(element)); });
  // An embedding's update is zero but for a few rows.
  const bool is_sparse = mean.count == 0;
  for (int64_t i = 0; is_sparse && i < count_ && mean.count < kSample; ++i) mean.Add(magnitude_(i));
  whole_ = mean.value();
  int64_t stride = 1;
  for (const int64_t length : Shape(shape.rbegin(), shape.rend())) {
    if (length > 1)
      axes_.push_back({length, stride, std::vector<double>(length < count_ ? length : 0)});
    stride *= length;
  }
}

// In a short slice, whose few elements may lie near zero by chance, a factor of 1 counts as two
// more.
double LocalScale::FactorOf(size_t axis, int64_t index) {
  const int64_t length = axes_[axis].length;
  const int64_t stride = axes_[axis].stride;
  constexpr int kShortSlice = 8;
  GeometricMean mean;
  ForSample(count_ / length, 16, [&](int64_t place) {
    const int64_t element = (place / stride * length + index) * stride + place % stride;
    mean.Add(magnitude_(element) / Estimate(element, axis));
  });
  if (mean.count < kShortSlice) mean.count += 2;
  return mean.value();
}

double LocalScale::Estimate(int64_t element, size_t axes) {
  double scale = whole_;
  for (size_t i = 0; i < axes; ++i) {
    Axis& axis = axes_[i];
    const int64_t index = element / axis.stride % axis.length;
    if (axis.factors.empty()) return scale * FactorOf(i, index);
    if (axis.factors[index] == 0) axis.factors[index] = FactorOf(i, index);
    scale *= axis.factors[index];
  }
  return scale;
}

double LocalScale::Around(int64_t element) {
  return whole_ > 0 ? Estimate(element, axes_.size()) : 0;
}

}  // namespace tfreplay
