#include "tensor/rounding.h"

#include <algorithm>
#include <cmath>

#include "tensor/tally.h"

namespace tfreplay {
namespace {

constexpr double kMildShare = 0.05;
constexpr int64_t kFewestToCount = 8;
// A base that is off by more than this many tolerances is wrong, and not merely rounded.
constexpr double kGrossTolerances = 20;

double Root(double sum_of_squares, int64_t count) {
  return std::sqrt(sum_of_squares / static_cast<double>(std::max<int64_t>(count, 1)));
}

double SumOfSquares(const std::vector<float>& numbers) {
  double sum = 0;
  for (const double number : numbers) sum += number * number;
  return sum;
}

// Every large float is a whole number.
bool IsCount(double number) { return number == std::floor(number) && std::abs(number) < 1000; }

// Far beyond any margin, and safe to square.
float Bounded(double units) { return static_cast<float>(std::min(units, 1e30)); }

}  // namespace

double RootMeanSquare(const Numbers& a, const Numbers& b) {
  double sum = 0;
  for (int64_t i = 0; i < a.size(); ++i) {
    if (AreSameNumber(a[i], b[i])) continue;
    if (!std::isfinite(a[i]) || !std::isfinite(b[i])) return INFINITY;
    sum += (a[i] - b[i]) * (a[i] - b[i]);
  }
  return Root(sum, a.size());
}

double RootMeanSquare(const Numbers& numbers) {
  double sum = 0;
  for (int64_t i = 0; i < numbers.size(); ++i) sum += numbers[i] * numbers[i];
  return Root(sum, numbers.size());
}

Dispute::Dispute(const Tensor& actual, const Tensor& expected, Yardstick& yardstick,
                 DType computed_in)
    : actual_(actual),
      shape_(expected.shape()),
      yardstick_(yardstick),
      computed_in_(computed_in),
      excess_(actual_.size()),
      noise_(actual_.size()),
      units_(actual_.size(), 1),
      is_drowned_(actual_.size()),
      difference_(RootMeanSquare(actual_, yardstick.expected())) {
  const Tolerance fixed = yardstick.fixed();
  double change = 0;
  for (int64_t i = 0; i < actual_.size() && !has_mismatch(); ++i) {
    const double theirs = yardstick.expected()[i];
    if (!std::isfinite(theirs)) continue;
    // Integers have no tolerance, and any change of one is as bad as another.
    const double error = fixed.rtol > 0 ? std::abs(actual_[i] - theirs)
                                        : static_cast<double>(actual_[i] != theirs) * 2;
    // A tensor of zeros has next to no unit, in which all errors and all noise would be boundless.
    if (fixed.rtol > 0) units_[i] = std::max(yardstick.Unit(i), 1e-24 * difference_);
    if (std::isfinite(yardstick.Change(i))) change += yardstick.Change(i) * yardstick.Change(i);
    is_discrete_ &= fixed.rtol == 0 || (IsCount(theirs) && IsCount(actual_[i]));
    if (error <= yardstick.AllowedAtLeast(i) || error <= yardstick.Allowed(i)) continue;
    excess_[i] = Bounded(error / units_[i]);
    ++size_.beyond;
    size_.largest = std::max<double>(size_.largest, excess_[i]);
    gross_ += excess_[i] * fixed.rtol > kMildShare ? 1 : 0;
    is_within_fixed_ &= error <= fixed.atol + fixed.rtol * std::abs(theirs);
  }
  size_.root_mean_square = Root(SumOfSquares(excess_), actual_.size());
  relative_difference_ = difference_ / Root(change, actual_.size());
}

bool Dispute::is_mild() const { return gross_ == 0 && !is_discrete_; }

double Dispute::Dot(const Vector& a, const Vector& b) const {
  double sum = 0;
  for (int64_t i = 0; i < actual_.size(); ++i) {
    const double product = a(i) / units_[i] * (b(i) / units_[i]);
    if (std::isfinite(product)) sum += product;
  }
  return sum;
}

double Dispute::SlopeOf(const Vector& vector) const {
  const Vector change = [this](int64_t i) { return yardstick_.Change(i); };
  const double length = Dot(change, change);
  return length > 0 ? Dot(vector, change) / length : 0;
}

void Dispute::AddNoise(const Vector& noise, double weight) {
  for (int64_t i = 0; i < actual_.size(); ++i) {
    const double size = weight * std::abs(noise(i));
    if (std::isfinite(size) && size > 0)
      noise_[i] = std::max(noise_[i], are_integers() ? 1 : Bounded(size / units_[i]));
  }
  noise_slope_ = std::max(noise_slope_, weight * std::abs(SlopeOf(noise)));
}

void Dispute::MarkDrowned(const Vector& noise) {
  const double share = ResolutionOf(computed_in_).is_half() ? 0.3 : 0.1;
  for (int64_t i = 0; i < actual_.size(); ++i) {
    if (std::abs(noise(i)) >= share * std::abs(yardstick_.Change(i))) is_drowned_[i] = true;
  }
}

bool Dispute::IsAllNoise() const {
  int64_t changed = 0;
  int64_t drowned = 0;
  for (int64_t i = 0; i < actual_.size(); ++i) {
    if (yardstick_.Change(i) == 0) continue;
    ++changed;
    drowned += is_drowned_[i] ? 1 : 0;
  }
  return !is_discrete_ && 5 * drowned > 3 * changed;
}

void Dispute::AddTruth(const Numbers& truth, double trust) { AddErrors(truth, trust, 0); }

void Dispute::AddOwnTruth(const Numbers& truth) {
  const double usual = RootMeanSquare(yardstick_.expected(), truth);
  const double share = usual / difference_ * relative_difference_;
  const bool is_gross = share * Margin() > kGrossTolerances * DefaultTolerance(computed_in_).rtol;
  AddErrors(truth, 1, is_gross ? 0 : usual);
}

void Dispute::AddErrors(const Numbers& truth, double trust, double usual) {
  if (are_integers()) return;
  const double credit = std::min(1.0, 8 * trust);
  MarkDrowned([&](int64_t i) { return credit * (yardstick_.expected()[i] - truth[i]); });
  const double most =
      kGrossTolerances * DefaultTolerance(computed_in_).rtol / yardstick_.fixed().rtol / Margin();
  AddNoise(
      [&](int64_t i) {
        const double error = trust * (yardstick_.expected()[i] - truth[i]);
        return std::copysign(std::min(std::abs(error), std::max(most * units_[i], usual)), error);
      },
      1);
}

// A distant control crosses many thresholds, and so moves the result as far as a fault might. But
// if a threshold made the difference, the control has crossed that one too, and its response holds
// the difference itself. The other jumps blur that, the more so in a tensor of few numbers.
bool Dispute::ShowsSameJump(const Vector& response, const Numbers& centre) const {
  if (size_.beyond < kFewestToCount) return true;
  const Vector ours = [&](int64_t i) { return actual_[i] - centre[i]; };
  const Vector theirs = [&](int64_t i) { return yardstick_.expected()[i] - centre[i]; };
  const Vector& jump = Dot(ours, ours) > Dot(theirs, theirs) ? ours : theirs;
  const double length = Dot(jump, jump);
  const double blur = Root(Dot(response, response) / length, actual_.size());
  return 2 * Dot(response, jump) / length + 8 * blur >= 0.5;
}

double Dispute::AddControls(const Numbers& centre, const Numbers& up, const Numbers& down,
                            Reach reach) {
  const Vector response = [&](int64_t i) {
    const double rise = up[i] - centre[i];
    const double fall = down[i] - centre[i];
    return (are_integers() ? std::abs(rise) + std::abs(fall) : rise + fall) / 2;
  };
  double sum = 0;
  for (int64_t i = 0; i < centre.size(); ++i) {
    if (const double noise = response(i); std::isfinite(noise)) sum += noise * noise;
  }
  const double size = Root(sum, centre.size());
  if (reach == Reach::kAll || are_integers()) {
    AddNoise(response, 1);
    MarkDrowned(response);
    near_noise_ = std::max(near_noise_, size);
  } else if (reach == Reach::kJumpsInLoop || ShowsSameJump(response, centre)) {
    // A jump is as large from afar as from near, so it needs hardly any margin. A curve's bend
    // grows with the distance, and must get none.
    AddNoise(response, 4 / Margin());
  }
  return size;
}

// Noise points every way, so even where it is large, it hardly scales a whole tensor. Where the
// update is itself noise, the difference is as large as the update, and this does not apply.
bool Dispute::IsUnexplainedScaling() const {
  constexpr double kMarginOfOneNumber = 3;
  if (is_discrete_ || ResolutionOf(computed_in_).is_half() || size_.beyond < kFewestToCount)
    return false;
  const Vector error = [this](int64_t i) { return actual_[i] - yardstick_.expected()[i]; };
  const Vector change = [this](int64_t i) { return yardstick_.Change(i); };
  const double slope = SlopeOf(error);
  return std::abs(slope) < 0.1 && 2 * slope * Dot(error, change) > Dot(error, error) &&
         std::abs(slope) > kMarginOfOneNumber * Margin() * noise_slope_;
}

// Sound kernels differ in accuracy by several times, and in single channels by dozens, while a
// fault in float32 is hundreds of times the rounding. The wider margin is kept from differences
// that could be grave. Half precision leaves less room. A few numbers are a poor sample of their
// noise.
double Dispute::Margin() const {
  if (are_integers()) return 3;
  const bool is_slight = is_mild() && relative_difference_ <= 10 * yardstick_.fixed().rtol;
  const double margin = ResolutionOf(computed_in_).is_half() ? 4 : is_slight ? 64 : 16;
  return margin * (1 + 2 / static_cast<double>(actual_.size()));
}

// A slice's own noise is itself a small sample, so it may borrow from the tensor's, within limits.
bool Dispute::HasRuinedSlice(double margin, double typical, Drowned drowned) const {
  constexpr int64_t kShortestSlice = 8;
  constexpr double kMostBorrowed = 10;
  const int64_t count = actual_.size();
  int64_t stride = count;
  for (const int64_t length : shape_) {
    stride /= length;
    const int64_t slice_size = count / length;
    if (length == 1 || slice_size < kShortestSlice) continue;
    std::vector<double> limits(length);
    for (int64_t i = 0; i < count; ++i)
      limits[i / stride % length] += static_cast<double>(noise_[i]) * noise_[i];
    for (double& limit : limits) {
      const double own = Root(limit, slice_size);
      limit = margin * std::max(own, std::min(typical, kMostBorrowed * own));
    }
    std::vector<int64_t> unexplained(length);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t slice = i / stride % length;
      if (drowned == Drowned::kExcused && is_drowned_[i]) continue;
      if (excess_[i] > limits[slice] && 2 * ++unexplained[slice] > slice_size) return true;
    }
  }
  return false;
}

int64_t Dispute::Unexplained() const {
  const double margin = Margin();
  int64_t count = 0;
  for (int64_t i = 0; i < actual_.size(); ++i) count += excess_[i] > margin * noise_[i] ? 1 : 0;
  return count;
}

Dispute::Objection Dispute::FindObjection() const {
  if (has_mismatch()) return Objection::kSize;
  const double margin = Margin();
  const double typical = Root(SumOfSquares(noise_), actual_.size());
  // Controls that move a pixel by one do not explain its moving by a hundred.
  constexpr double kMarginOfIntegers = 16;
  if (are_integers() && difference_ > kMarginOfIntegers * near_noise_) return Objection::kSize;
  // Where all is noise, single numbers say nothing. An optimiser also keeps that noise's square.
  if (difference_ <= margin * margin * near_noise_ && IsAllNoise())
    return HasRuinedSlice(margin, typical, Drowned::kExcused) ? Objection::kSlice
                                                              : Objection::kNone;
  if (size_.root_mean_square > margin * typical) return Objection::kSize;
  if (size_.largest > margin * std::ranges::max(noise_)) return Objection::kWorstNumber;
  // A few very noisy numbers must not answer for many quiet ones.
  const int64_t unexplained = Unexplained();
  if (unexplained >= kFewestToCount && 4 * unexplained > 3 * size_.beyond)
    return Objection::kQuietNumbers;
  if (HasRuinedSlice(margin, typical, Drowned::kCounted)) return Objection::kSlice;
  return IsUnexplainedScaling() ? Objection::kScaling : Objection::kNone;
}

}  // namespace tfreplay
