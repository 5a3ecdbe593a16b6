// Finds the op at which a converted model parts from TensorFlow, and says whose fault that is.
#pragma once

#include "converted/converted_result.h"
#include "converted/layer_table.h"

namespace tfreplay {

struct ConvertedExplanation {
  Explanation explanation;
  ConvertedSummary summary;
  // For a model in reduced precision, even if it passes.
  std::vector<LayerNoise> layers;
  CallId measured_call = CallId::kNone;
  std::vector<size_t> keep_in_float;  // Places among the layers, with the worst first.
};

// `options` must be those of the conversion. Throws Error if TensorFlow does not load.
ConvertedExplanation ExplainConversion(Conversion& conversion, const ExplainOptions& options);

}  // namespace tfreplay
