// Tells whether a tensor of integers is the rounding of a tensor of weights, under unknown scales.
#pragma once

#include <cmath>

#include "tfreplay/tensor.h"

namespace tfreplay {

// Distances are in steps of the integers.
struct RoundingFit {
  double residual = INFINITY;  // The median distance from the scaled weights.
  double spread = 0;           // The median distance from the channel's mean.
  double stray_share = 1;      // Of the integers, those further off than rounding can take them.
};

// The best fit over the layouts that converters use, on a sample. Both have the same number of
// elements, and `weights` has two axes or more.
RoundingFit FitRounding(const Tensor& weights, const Tensor& integers);

}  // namespace tfreplay
