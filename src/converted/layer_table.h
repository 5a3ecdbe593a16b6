// Splits a quantised or half-precision model into layers, and measures the noise that each one adds
// apart from what it inherits: TensorFlow runs the layer's ops on the converted model's own inputs.
#pragma once

#include "converted/likeness.h"
#include "converted/noise_tally.h"
#include "converted/tapped_model.h"

namespace tfreplay {

struct LayerNoise {
  // The numbers that the layer's integers can stand for, and those that it should have given.
  struct Saturation {
    double least = 0;
    double greatest = 0;
    double needed_least = 0;
    double needed_greatest = 0;
    double share = 0;  // Of the elements, outside the range.
  };

  Culprit layer;
  double total = 0;           // In decibels, for its worst channels, like the next two.
  std::optional<double> own;  // Nothing if its ops cannot be run alone.
  // Of the model's output, if only this layer were in reduced precision. Only for the worst layers.
  std::optional<double> effect;
  std::string worst_part;                // The channels that `own` is about.
  std::optional<Saturation> saturation;  // If it is quantised.
};

// In the order in which they run. `results` has TensorFlow's value for each of the model's results.
// The effects are measured only if `judged` names one of those.
std::vector<LayerNoise> MeasureLayers(const TappedModel& model, ReferenceRun& reference,
                                      const std::vector<Counterpart>& results,
                                      std::optional<size_t> judged, const ExplainOptions& options);

}  // namespace tfreplay
