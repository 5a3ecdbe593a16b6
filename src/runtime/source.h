#pragma once

#include <memory>

#include "model/plan.h"
#include "tfreplay/recording.h"

namespace tfreplay {

// Throws Error unless `path` is a model.
ModelFile OpenModel(const fs::path& path, const ModelOptions& options);

// For a path that holds calls. Throws Error if any option is set that only a model can use.
void RefuseModelOptions(const fs::path& path, const ModelOptions& options);

// A recording, a stock log, or a model with inputs, told apart by content. Throws Error.
std::unique_ptr<Recording> OpenSource(const fs::path& path, const ModelOptions& options);

}  // namespace tfreplay
