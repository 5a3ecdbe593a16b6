#include "tensor/yardstick.h"

#include <cmath>

#include "tensor/tally.h"

namespace tfreplay {
namespace {

constexpr double kGrossShare = 0.02;
constexpr double kGrossShareInHalf = 0.1;

bool Fits(const Tensor& start, const Tensor& value) {
  return start.has_value() && start.dtype() == value.dtype() && start.shape() == value.shape();
}

}  // namespace

Yardstick::Yardstick(const Tensor& expected, DType computed_in, Purpose purpose, const Start& start)
    : expected_(expected),
      shape_(expected.shape()),
      parts_(PartsPerElement(expected.dtype())),
      fixed_(DefaultTolerance(computed_in)),
      grows_(purpose == Purpose::kVerdict),
      share_(fixed_.rtol),
      smallest_(2 * std::max(ResolutionOf(expected.dtype()).smallest,
                             ResolutionOf(computed_in).smallest)) {
  if (purpose == Purpose::kVerdict)
    share_ = ResolutionOf(computed_in).is_half() ? kGrossShareInHalf : kGrossShare;
  if (!Fits(start.expected, expected) || !Fits(start.actual, expected)) return;
  // Each update rounds the variable once more, up or down.
  const double ulps =
      (purpose == Purpose::kVerdict ? 4 : 2) * std::sqrt(std::max<uint64_t>(start.updates, 1));
  update_ = {Numbers(start.expected), Numbers(start.actual),
             ulps * ResolutionOf(expected.dtype()).epsilon};
}

LocalScale Yardstick::ScaleOf(const std::function<double(int64_t)>& number) const {
  return {shape_, [number, parts = parts_](int64_t element) {
            return parts == 1 ? std::abs(number(element))
                              : std::hypot(number(2 * element), number(2 * element + 1));
          }};
}

std::pair<double, double> Yardstick::ScalesAt(int64_t index) {
  if (!value_scale_) value_scale_ = ScaleOf([this](int64_t i) { return expected_[i]; });
  if (update_ && !update_->scale) update_->scale = ScaleOf([this](int64_t i) { return Change(i); });
  const int64_t element = index / parts_;
  return {value_scale_->Around(element),
          update_ && update_->scale ? update_->scale->Around(element) : 0};
}

double Yardstick::Allowed(int64_t index) {
  const auto [value_scale, update_scale] = ScalesAt(index);
  return AllowedWith(index, value_scale, update_scale);
}

double Yardstick::Unit(int64_t index) {
  const auto [value_scale, update_scale] = ScalesAt(index);
  const double size = std::abs(expected_[index]);
  const double for_value = fixed_.rtol * (size + value_scale) + smallest_;
  if (!update_) return for_value;
  return std::min(for_value, fixed_.rtol * (std::abs(Change(index)) + update_scale) +
                                 update_->own_rounding * size + smallest_);
}

Comparison Compare(const Tensor& actual, const Tensor& expected, Yardstick& yardstick) {
  const Numbers ours(actual);
  const int parts = PartsPerElement(expected.dtype());
  Tally tally(yardstick.fixed());
  for (int64_t i = 0; i < ours.size(); ++i) {
    const double our = ours[i];
    const double their = yardstick.expected()[i];
    if (AreSameNumber(our, their)) continue;
    const double error = std::abs(our - their);
    // Most elements can be neither beyond the yardstick nor the worst, whatever their scale.
    if (error < std::min(1.0, tally.result().share_of_tolerance) * yardstick.AllowedAtLeast(i))
      continue;
    std::isfinite(error) ? tally.AddError(i / parts, error, std::abs(their), yardstick.Allowed(i))
                         : tally.AddMismatch(i / parts);
  }
  return tally.result();
}

}  // namespace tfreplay
