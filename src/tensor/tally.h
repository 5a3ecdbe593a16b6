// Accumulates a Comparison from the elements that differ, which must be added in order.
#pragma once

#include <cmath>
#include <limits>
#include <utility>

#include "tensor/compare.h"
#include "tensor/screen.h"

namespace tfreplay {

template <typename Real>
bool AreSameNumber(Real a, Real b) {
  return a == b ? std::signbit(a) == std::signbit(b) : std::isnan(a) && std::isnan(b);
}

class Tally {
 public:
  explicit Tally(Tolerance tolerance) : tolerance_(tolerance) {}

  // `slack` widens a tolerance that is not zero.
  template <typename Real>
  void Add(int64_t element, Real actual, Real expected, double slack = 0) {
    if (AreSameNumber(actual, expected)) return;
    if (!std::isfinite(actual) || !std::isfinite(expected)) return AddMismatch(element);
    const auto size = static_cast<double>(std::abs(expected));
    const double allowed = tolerance_.atol + tolerance_.rtol * size;
    AddError(element, static_cast<double>(std::abs(actual - expected)), size,
             allowed > 0 ? allowed + slack : 0);
  }

  // With no tolerance to scale by, the largest error is the worst.
  void AddError(int64_t element, double error, double size, double allowed) {
    Note(element, error > allowed, allowed > 0 ? error / allowed : error, error, size);
  }

  void AddMismatch(int64_t element) {
    constexpr double kInfinite = std::numeric_limits<double>::infinity();
    Note(element, true, kInfinite, kInfinite, 1);
  }

  // Counts a whole block with vector code. Returns false if the block may hold a new worst element,
  // a NaN or an infinity; the caller must then add its elements one by one.
  template <typename Float>
  bool AddScreened(std::string_view actual, std::string_view expected, int parts) {
    if (result_.worst < 0) return false;
    const auto beyond = Screen<Float>(actual, expected, tolerance_, worst_.second);
    if (!beyond || (*beyond > 0 && (parts > 1 || !worst_.first))) return false;
    result_.beyond_tolerance += *beyond;
    return true;
  }

  [[nodiscard]] const Comparison& result() const { return result_; }

 private:
  void Note(int64_t element, bool beyond, double badness, double error, double size) {
    if (beyond && std::exchange(last_beyond_, element) != element) ++result_.beyond_tolerance;
    if (result_.worst >= 0 && std::pair(beyond, badness) <= worst_) return;
    worst_ = {beyond, badness};
    result_.agreement = beyond ? Agreement::kValuesDiffer : Agreement::kClose;
    result_.worst = element;
    result_.share_of_tolerance = badness;
    result_.absolute_error = error;
    result_.relative_error = error > 0 ? error / size : 0;
  }

  Tolerance tolerance_;
  Comparison result_;
  std::pair<bool, double> worst_;
  int64_t last_beyond_ = -1;
};

}  // namespace tfreplay
