// A Yardstick says how far each number of a tensor may be from its expected value, at that tensor's
// own scale. A variable is held to the scale of its update as well.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "tensor/compare.h"
#include "tensor/local_scale.h"
#include "tensor/numbers.h"
#include "tensor/resolution.h"

namespace tfreplay {

// What a variable held on each side before the updates that are judged. Both have no value if that
// is not known.
struct Start {
  Tensor expected;
  Tensor actual;
  uint64_t updates = 1;
};

// It cannot be moved. Not thread-safe.
class Yardstick {
 public:
  enum class Purpose {
    // What is beyond it goes to the referee. It never allows more than the fixed tolerance does.
    kSuspicion,
    // For when there is no referee. It grows with large numbers, and of small ones it stops only a
    // gross change.
    kVerdict,
  };

  // `expected` must be numeric. `computed_in` gives the fixed tolerance, which is 0 for integers.
  Yardstick(const Tensor& expected, DType computed_in, Purpose purpose, const Start& start = {});
  Yardstick(const Yardstick&) = delete;
  Yardstick& operator=(const Yardstick&) = delete;
  ~Yardstick() = default;

  [[nodiscard]] const Numbers& expected() const { return expected_; }
  [[nodiscard]] Tolerance fixed() const { return fixed_; }
  [[nodiscard]] bool judges_update() const { return update_.has_value(); }

  // Each index is as for Numbers.
  double Allowed(int64_t index);
  // What errors are measured in: `rtol` times the size plus the scale, of the update if it is
  // known. It is steadier than Allowed, which is small near zero.
  double Unit(int64_t index);
  // No more than Allowed, and far quicker.
  [[nodiscard]] double AllowedAtLeast(int64_t index) const { return AllowedWith(index, 0, 0); }
  // The expected update, or else the expected value.
  [[nodiscard]] double Change(int64_t index) const {
    return expected_[index] - (update_ ? update_->expected_start[index] : 0);
  }

 private:
  struct Update {
    Numbers expected_start;
    Numbers actual_start;
    double own_rounding;  // Of the variable, relative to its value.
    std::optional<LocalScale> scale;
  };

  // A tenth of the scale counts, as the default `atol` is a tenth of `rtol` for numbers near 1.
  [[nodiscard]] double AllowedWith(int64_t index, double value_scale, double update_scale) const {
    const double size = std::abs(expected_[index]);
    const double for_value =
        std::min(fixed_.rtol * size + fixed_.atol * (grows_ ? std::max(1.0, value_scale) : 1),
                 share_ * (size + value_scale / 10) + smallest_);
    if (!update_) return for_value;
    const double inherited =
        std::abs(update_->actual_start[index] - update_->expected_start[index]);
    // This order ignores a start that is not finite.
    return std::min(for_value, share_ * (std::abs(Change(index)) + update_scale / 10) +
                                   update_->own_rounding * size + inherited + smallest_);
  }
  // Of the value and of the update.
  std::pair<double, double> ScalesAt(int64_t index);
  LocalScale ScaleOf(const std::function<double(int64_t)>& number) const;

  Numbers expected_;
  Shape shape_;
  int parts_;
  Tolerance fixed_;
  bool grows_;
  double share_;  // Of a number's size plus its scale.
  double smallest_;
  std::optional<LocalScale> value_scale_;
  std::optional<Update> update_;
};

// As the other Compare, for two tensors of floats that have one type and shape, and values.
Comparison Compare(const Tensor& actual, const Tensor& expected, Yardstick& yardstick);

}  // namespace tfreplay
