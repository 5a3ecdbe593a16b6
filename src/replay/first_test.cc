#include "replay/first_test.h"

#include "core/dtype.h"
#include "replay/difference.h"
#include "replay/tolerances.h"
#include "tensor/cancellation.h"

namespace tfreplay {
namespace {

using Purpose = Yardstick::Purpose;

bool DifferOnlyInValues(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape() && a.has_value() && b.has_value() &&
         a.bytes() != b.bytes();
}

// The referee weighs doubles, which cannot tell the lowest bits of a large id apart.
bool DifferAsDoubles(const Tensor& a, const Tensor& b) {
  const size_t width = DTypeSize(a.dtype());
  const Numbers first(a), second(b);
  for (int64_t i = 0; i < first.size(); ++i) {
    if (first[i] == second[i] &&
        a.bytes().substr(i * width, width) != b.bytes().substr(i * width, width))
      return false;
  }
  return true;
}

int64_t FewestInWrongUpdate(const Tensor& variable, DType computed_in) {
  if (ResolutionOf(computed_in).is_half()) return variable.element_count() / 4;
  return variable.shape().empty()
             ? 1
             : variable.element_count() / std::ranges::max(variable.shape()) / 2;
}

}  // namespace

Assessment::Assessment(const ReplayOptions& options, const std::string& name,
                       const Tensor& expected, const Tensor& actual,
                       const FindGrounds& find_grounds)
    : expected_(expected), actual_(actual) {
  if (AreBitForBit(expected, actual)) return;
  const ToleranceChoice chosen = ChosenTolerance(options, name, expected.dtype());
  tolerance_ = ToleranceFor(options, name, expected.dtype());
  if (find_grounds && !chosen.rtol && !chosen.atol && DifferOnlyInValues(expected, actual)) {
    Weigh(find_grounds());
  } else {
    comparison_ = Compare(actual, expected, tolerance_);
  }
}

void Assessment::Measure(DType computed_in, Purpose purpose, const Start& start) {
  yardstick_ = std::make_unique<Yardstick>(expected_, computed_in, purpose, start);
  tolerance_ = yardstick_->fixed();
  comparison_ = Compare(actual_, expected_, *yardstick_);
}

void Assessment::Weigh(const Grounds& grounds) {
  const DType dtype = expected_.dtype();
  has_same_state_ = grounds.has_same_state;
  if (ResolutionOf(dtype).epsilon == 0) {
    if (dtype == DType::kString && grounds.half != DType::kInvalid)
      tolerance_ = DefaultTolerance(grounds.half);
    comparison_ = Compare(actual_, expected_, tolerance_);
    // A class or a count can hang on a near tie.
    if (grounds.appeal && DTypeSize(dtype) > 0 && !IsFloating(dtype) &&
        (DTypeSize(dtype) < sizeof(double) || DifferAsDoubles(expected_, actual_))) {
      Yardstick exact(expected_, dtype, Purpose::kSuspicion);
      ruling_ = grounds.appeal(expected_, actual_, exact);
    }
    return;
  }
  const DType computed_in = Coarser(dtype, grounds.half);
  if (grounds.appeal) {
    Measure(grounds.is_half_unproven ? dtype : computed_in, Purpose::kSuspicion, grounds.start);
    if (comparison_.agreement <= Agreement::kClose) return;
    ruling_ = grounds.appeal(expected_, actual_, *yardstick_);
  }
  if (ruling_) return;
  Measure(computed_in, Purpose::kVerdict, grounds.start);
  // Adam makes a full update of a gradient that is near zero, whatever its sign. So without
  // evidence, an update is wrong only if much of a row or a channel is.
  if (yardstick_->judges_update() && comparison_.beyond_tolerance > 0 &&
      comparison_.beyond_tolerance < FewestInWrongUpdate(expected_, computed_in))
    Measure(computed_in, Purpose::kVerdict, {});
  if (grounds.may_cancel && !yardstick_->judges_update() && comparison_.beyond_tolerance > 0 &&
      AreCancellationNoise(expected_, actual_)) {
    yardstick_.reset();
    comparison_ = Compare(actual_, expected_, tolerance_);
  }
}

double Assessment::share_of_tolerance() const {
  return is_rounding() ? 1 : ShareOfTolerance(comparison_, tolerance_);
}

Difference Assessment::Describe(CallId call, const std::string& name, Map map) const {
  Difference difference =
      DescribeDifference(call, name, expected_, actual_, comparison_, tolerance_);
  difference.ruling = ruling_;
  if (map == Map::kDraw)
    difference.map = MapDifference(expected_, actual_, tolerance_, yardstick_.get());
  if (!yardstick_ || comparison_.worst < 0) return difference;
  const int64_t worst = comparison_.worst * PartsPerElement(expected_.dtype());
  const double allowed = yardstick_->Allowed(worst);
  const double fixed = tolerance_.atol + tolerance_.rtol * std::abs(yardstick_->expected()[worst]);
  if (!std::isfinite(comparison_.absolute_error) || allowed == fixed) return difference;
  difference.allowed_error = allowed;
  if (yardstick_->judges_update()) difference.update = yardstick_->Change(worst);
  return difference;
}

}  // namespace tfreplay
