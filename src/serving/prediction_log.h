// Reads TensorFlow Serving's request logs and warm-up files as a stream of calls on their
// SavedModel.
#pragma once

#include <memory>

#include "model/plan.h"

namespace tfreplay {

bool IsPredictionLog(const fs::path& path);

// The model is options.served_model, or else the SavedModel that holds the log or lies beside it.
// Throws Error. So does the stream, at a request that does not fit the model.
std::unique_ptr<Recording> OpenPredictionLog(const fs::path& path, const ModelOptions& options);

// For each version that a log names, a sentence that says which folder its requests run on. Empty
// for any other source.
std::vector<std::string> ServedModelsOf(const Recording& source);

}  // namespace tfreplay
