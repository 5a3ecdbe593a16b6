#pragma once

#include <functional>
#include <memory>

#include "model/plan.h"
#include "tfreplay/recording.h"

namespace tfreplay {

// Throws Error unless `path` is a model.
ModelFile OpenModel(const fs::path& path, const ModelOptions& options);

// Each replay reads a stream of its own.
using SourceOpener = std::function<std::unique_ptr<Recording>()>;

// A recording, a stock log, a PredictionLog, or a model with inputs, told apart by content. Throws
// Error.
std::unique_ptr<Recording> OpenSource(const fs::path& path, const ModelOptions& options);

}  // namespace tfreplay
