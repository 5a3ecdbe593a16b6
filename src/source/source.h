// Opens any source of calls that a user may name on the command line.
#pragma once

#include <functional>
#include <memory>

#include "model/plan.h"
#include "tfreplay/recording.h"

namespace tfreplay {

// Throws Error unless `path` is a model.
ModelFile OpenModel(const fs::path& path, const ModelOptions& options);

// Opens a source afresh. A Recording has one read position, so each replay needs its own.
using SourceOpener = std::function<std::unique_ptr<Recording>()>;

// Opens a recording, a stock log, a PredictionLog, or a model with inputs, and tells them apart by
// content. Throws Error.
std::unique_ptr<Recording> OpenSource(const fs::path& path, const ModelOptions& options);

}  // namespace tfreplay
