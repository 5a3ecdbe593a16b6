// Estimates how large the numbers around an element typically are. That is the smallest of the
// estimates for the slices that hold the element, one along each axis, so a large channel or row
// lends no scale to a small one. Each estimate is a geometric mean, which outliers hardly move.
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
    std::vector<double> scales;  // Below 0 until known. Empty if a slice is one element.
  };
  struct Logarithms {
    double sum = 0;
    int count = 0;

    void Add(double magnitude);
  };

  [[nodiscard]] double OfSlice(const Axis& axis, int64_t index) const;

  Magnitude magnitude_;
  int64_t count_;
  double whole_ = 0;
  std::vector<Axis> axes_;
};

}  // namespace tfreplay
