// Weighs a difference between two tensors against evidence of how much their computation rounds.
// Everything is measured in a Yardstick's units, so that small channels count as much as large
// ones. docs/rounding.md gives the rules.
#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "tensor/yardstick.h"

namespace tfreplay {

// The root mean square of a - b. It is infinite if a NaN or an infinity has no match.
double RootMeanSquare(const Numbers& a, const Numbers& b);
double RootMeanSquare(const Numbers& numbers);

// A difference that has failed the first test, and the rounding that has been shown so far.
class Dispute {
 public:
  // Of the numbers that are beyond the yardstick.
  struct Size {
    int64_t beyond = 0;
    double largest = 0;
    double root_mean_square = 0;  // The other numbers count as 0.
  };

  // Both tensors are numeric, and have one type and shape. `yardstick` is for `expected`, and must
  // outlive the dispute. `computed_in` is the coarsest type on the way to them.
  Dispute(const Tensor& actual, const Tensor& expected, Yardstick& yardstick, DType computed_in);

  [[nodiscard]] const Size& size() const { return size_; }
  [[nodiscard]] double difference() const { return difference_; }
  // The difference over the expected update or value, both as root mean squares.
  [[nodiscard]] double relative_difference() const { return relative_difference_; }
  [[nodiscard]] bool has_mismatch() const { return std::isinf(difference_); }
  [[nodiscard]] bool is_within_fixed_tolerance() const { return is_within_fixed_; }
  // Whether the numbers are whole, as classes and counts are.
  [[nodiscard]] bool is_discrete() const { return is_discrete_; }
  // Whether no number is off by more than a twentieth of its scale.
  [[nodiscard]] bool is_mild() const;

  // The expected value's error against `truth` counts as rounding, times `trust`, unless it is
  // gross.
  void AddTruth(const Numbers& truth, double trust);
  // The same, for a truth that is known to be the expected value's own. A number that cancels may
  // then be off by many times its size, as long as that is the tensor's usual error.
  void AddOwnTruth(const Numbers& truth);
  // What of a control counts. A distant one shows jumps, and in a loop also where they lead.
  enum class Reach { kAll, kJumpsOnly, kJumpsInLoop };
  // `up` and `down` come from inputs that were moved by equal and opposite amounts. The smooth part
  // of their response cancels, which leaves rounding, jumps and chaos. Returns the size of that.
  double AddControls(const Numbers& centre, const Numbers& up, const Numbers& down,
                     Reach reach = Reach::kAll);

  // How many times its noise a difference may be.
  [[nodiscard]] double Margin() const;
  enum class Objection { kNone, kSize, kWorstNumber, kQuietNumbers, kSlice, kScaling };
  [[nodiscard]] Objection FindObjection() const;
  [[nodiscard]] bool IsRounding() const { return FindObjection() == Objection::kNone; }
  // Whether the evidence so far shows that the expected update or value is itself mostly rounding,
  // as the gradient of a bias before batch normalisation is.
  [[nodiscard]] bool IsAllNoise() const;
  // Whether every number that is beyond the yardstick was itself seen to move about that far.
  [[nodiscard]] bool ExplainsEach() const { return Unexplained() == 0; }

 private:
  // Each is a number for each index, in the tensor's own units.
  using Vector = std::function<double(int64_t index)>;

  // Or of any other type that has no tolerance.
  [[nodiscard]] bool are_integers() const { return yardstick_.fixed().rtol == 0; }
  void AddNoise(const Vector& noise, double weight);
  // `usual` is an error, in the tensor's own units, that is gross for no number.
  void AddErrors(const Numbers& truth, double trust, double usual);
  void MarkDrowned(const Vector& noise);
  [[nodiscard]] double Dot(const Vector& a, const Vector& b) const;
  // The multiple of the expected update or value that the vector holds.
  [[nodiscard]] double SlopeOf(const Vector& vector) const;
  [[nodiscard]] bool IsUnexplainedScaling() const;
  [[nodiscard]] bool ShowsSameJump(const Vector& response, const Numbers& centre) const;
  [[nodiscard]] int64_t Unexplained() const;
  enum class Drowned { kCounted, kExcused };
  [[nodiscard]] bool HasRuinedSlice(double margin, double typical, Drowned drowned) const;

  Numbers actual_;
  Shape shape_;
  Yardstick& yardstick_;
  DType computed_in_;
  // For each number. An excess is 0 where the difference is within the yardstick.
  std::vector<float> excess_;
  std::vector<float> noise_;
  std::vector<double> units_;
  std::vector<bool> is_drowned_;  // Its noise is a large part of it.
  Size size_;
  double difference_ = 0;
  double relative_difference_ = 0;
  double noise_slope_ = 0;
  double near_noise_ = 0;  // Of the controls that count in full, in the tensor's own units.
  int64_t gross_ = 0;
  bool is_discrete_ = true;
  bool is_within_fixed_ = true;
};

}  // namespace tfreplay
