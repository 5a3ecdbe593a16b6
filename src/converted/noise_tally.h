// Measures the signal-to-noise ratio of a tensor that was computed in reduced precision, channel by
// channel and over many calls. docs/converted.md gives the rules.
#pragma once

#include <cmath>
#include <map>
#include <optional>

#include "tfreplay/call.h"

namespace tfreplay {

struct NoiseRatio {
  // One channel, or several of one scale.
  struct Part {
    double decibels = INFINITY;
    int axis = -1;
    std::vector<int64_t> channels;  // Empty for the whole tensor.
    double signal = 0;              // Its root mean square.

    // Its largest error.
    CallId call = CallId::kNone;
    Tensor type;  // Opaque.
    std::vector<int64_t> index;
    double expected = 0;
    double actual = 0;
  };

  double overall = INFINITY;       // In decibels, like the next.
  std::vector<double> by_channel;  // Along the last axis, each against its own signal alone.
  Part worst;
  Part worst_thin;  // Of the parts that have too few samples to be judged.

  [[nodiscard]] double lowest() const { return std::min(worst.decibels, worst_thin.decibels); }
};

// Whether a score is one that a mask has ruled out.
inline bool IsMasked(double score) { return score < -9000; }

// Its memory follows the number of channels.
class NoiseTally {
 public:
  // Only in a model's output does a large mean count for less than what varies around it.
  enum class Use { kOutput, kLayer };
  explicit NoiseTally(Use use = Use::kOutput) : use_(use) {}

  // Both hold real numbers, and have one shape.
  void Add(CallId call, const Tensor& expected, const Tensor& actual);
  [[nodiscard]] NoiseRatio Result() const;

 private:
  struct Sums {
    int64_t count = 0;
    int64_t zeros = 0;
    double sum = 0;
    double signal = 0;
    double noise = 0;
    double noise_squared = 0;
    double largest_noise = -1;
    NoiseRatio::Part largest;

    void Add(const Sums& other);
    [[nodiscard]] double power() const {
      return count > 0 ? signal / static_cast<double>(count) : 0;
    }
    [[nodiscard]] double variance() const {
      return count > 0 ? power() - std::pow(sum / static_cast<double>(count), 2) : 0;
    }
    // Whether its noise comes from more than a few outliers.
    [[nodiscard]] bool is_spread() const;
  };
  using Channels = std::vector<Sums>;

  // For each channel, whether it is small in the others' units: a probability, or one that is zero
  // far more often than they are, as after a ReLU.
  [[nodiscard]] std::vector<bool> SmallByNature(const Channels& channels) const;
  [[nodiscard]] double WithoutOffset(double power, double variance) const;
  void AddAlong(int axis, CallId call, const Tensor& expected, const Tensor& actual);
  static std::vector<std::vector<int64_t>> GroupsOf(const Channels& channels,
                                                    const std::vector<bool>& is_small);
  void Weigh(int axis, const Channels& channels, NoiseRatio& ratio) const;

  std::map<std::pair<int, int64_t>, Channels> by_axis_;  // By the axis, and its size.
  Use use_;
  int last_axis_ = -1;
  bool are_all_shares_ = true;  // Every expected number is from 0 to 1.
};

inline NoiseRatio NoiseRatioOf(const Tensor& expected, const Tensor& actual,
                               NoiseTally::Use use = NoiseTally::Use::kOutput) {
  NoiseTally tally(use);
  tally.Add(CallId::kNone, expected, actual);
  return tally.Result();
}

}  // namespace tfreplay
