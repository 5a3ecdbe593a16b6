// Estimates how large the numbers around an element typically are. That is the tensor's scale,
// times a factor for the element's channel, one for its row, and so on for each axis. So a large
// channel lends no scale to a small one. Each estimate is a geometric mean, which outliers hardly
// move.
#pragma once

#include <functional>
#include <vector>

#include "tfreplay/tensor.h"

namespace tfreplay {

// It reads a sample of a slice when that slice is first needed. Not thread-safe.
class LocalScale {
 public:
  using Magnitude = std::function<double(int64_t element)>;

  LocalScale(const Shape& shape, Magnitude magnitude);

  // 0 if nothing but zeros was found.
  double Around(int64_t element);

 private:
  struct Axis {
    int64_t length;
    int64_t stride;
    std::vector<double> factors;  // 0 until known. Empty if a slice is one element.
  };

  // The estimate from the first `axes` of axes_.
  double Estimate(int64_t element, size_t axes);
  double FactorOf(size_t axis, int64_t index);

  Magnitude magnitude_;
  int64_t count_;
  double whole_ = 0;
  std::vector<Axis> axes_;  // The channels come first.
};

}  // namespace tfreplay
