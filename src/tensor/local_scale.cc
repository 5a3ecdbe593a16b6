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

}  // namespace

void LocalScale::Logarithms::Add(double magnitude) {
  if (magnitude == 0 || !std::isfinite(magnitude)) return;
  sum += std::log(magnitude);
  ++count;
}

LocalScale::LocalScale(const Shape& shape, Magnitude magnitude)
    : magnitude_(std::move(magnitude)), count_(ElementCount(shape)) {
  Logarithms all;
  ForSample(count_, 256, [&](int64_t element) { all.Add(magnitude_(element)); });
  if (all.count > 0) whole_ = std::exp(all.sum / all.count);
  int64_t stride = count_;
  for (const int64_t length : shape) {
    if (length <= 1) continue;
    stride /= length;
    axes_.push_back({length, stride, std::vector<double>(length < count_ ? length : 0, -1)});
  }
}

// The whole tensor counts as one more element. A short slice, whose few elements may lie near zero
// by chance, thus keeps some of the tensor's scale.
double LocalScale::OfSlice(const Axis& axis, int64_t index) const {
  Logarithms slice;
  ForSample(count_ / axis.length, 16, [&](int64_t place) {
    slice.Add(magnitude_((place / axis.stride * axis.length + index) * axis.stride +
                         place % axis.stride));
  });
  slice.Add(whole_);
  return slice.count > 0 ? std::exp(slice.sum / slice.count) : 0;
}

double LocalScale::Around(int64_t element) {
  double smallest = axes_.empty() ? whole_ : INFINITY;
  for (Axis& axis : axes_) {
    const int64_t index = element / axis.stride % axis.length;
    if (axis.scales.empty()) return OfSlice(axis, index);
    if (axis.scales[index] < 0) axis.scales[index] = OfSlice(axis, index);
    if (axis.scales[index] > 0) smallest = std::min(smallest, axis.scales[index]);
  }
  return std::isinf(smallest) ? 0 : smallest;
}

}  // namespace tfreplay
