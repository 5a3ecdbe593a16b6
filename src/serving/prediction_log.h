// TensorFlow Serving's request logs and warm-up files, with their SavedModel, as a stream of calls.
#pragma once

#include <memory>

#include "model/plan.h"

namespace tfreplay {

bool IsPredictionLog(const fs::path& path);

// The model is the options' `served_model`, or else the one around or beside the log. Throws Error,
// as the stream does for a request that does not fit the model.
std::unique_ptr<Recording> OpenPredictionLog(const fs::path& path, const ModelOptions& options);

}  // namespace tfreplay
