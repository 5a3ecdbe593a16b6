// Judges one output of a quantised or half-precision model over all calls: by its signal-to-noise
// ratio, and by the decisions that change.
#pragma once

#include "converted/converted_options.h"
#include "converted/noise_tally.h"
#include "interchange/model_graph.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// Whether the output's noise decides, and not a tolerance: it is in reduced precision, and the user
// has set no tolerance for it.
bool IsJudgedByNoise(Precision precision, const ReplayOptions& options, const std::string& output,
                     DType dtype);
double LeastSnrFor(Precision precision, const ConvertedOptions& options);

struct Fidelity {
  enum class State { kGood, kTooFewInputs, kTooNoisy, kChangesDecisions };

  std::string tensor;
  State state = State::kGood;
  std::optional<NoiseRatio> ratio;  // For floats.
  double least_snr = 0;

  uint64_t decisions = 0;  // 0 unless it holds classes, or scores.
  uint64_t changed = 0;
  uint64_t clearly_changed = 0;  // Those that were no near ties in TensorFlow.
  double most_changed = 0;       // As a share.

  // The element that shows the state best, with the reason in its ruling. Nothing if all are equal.
  std::optional<Difference> example;
};

class FidelityTally {
 public:
  // A user who limits the changed decisions says that the output holds some.
  FidelityTally(std::string tensor, const ConvertedOptions& options)
      : fidelity_{std::move(tensor)}, takes_all_for_scores_(options.most_changed.has_value()) {}

  // Both have values, and one type and shape.
  void Add(CallId call, const Tensor& expected, const Tensor& actual);
  [[nodiscard]] Fidelity Result(Precision precision, const ConvertedOptions& options) const;

 private:
  void AddScores(CallId call, const Tensor& expected, const Tensor& actual);
  void AddClasses(CallId call, const Tensor& expected, const Tensor& actual);
  void NoteClearChange(CallId call, const Tensor& expected, const Tensor& actual, int64_t index);
  [[nodiscard]] Difference ExampleOf(const NoiseRatio::Part& part) const;

  Fidelity fidelity_;
  std::optional<NoiseTally> noise_;
  bool takes_all_for_scores_;
  std::optional<Difference> first_change_;
};

// "channels 4, 5", or "the whole tensor".
std::string PartName(const NoiseRatio::Part& part, size_t rank);

}  // namespace tfreplay
