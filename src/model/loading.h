// Plans the calls that restore a model's variables, and initialise its assets and tables.
#pragma once

#include <string>
#include <vector>

#include "model/model_file.h"
#include "tfreplay/call.h"

namespace tfreplay {

struct Loading {
  std::vector<Request> calls;
  std::vector<fs::path> folders;  // What those calls read.
};

// A MetaGraph names its tables' files by their paths at export, which may no longer exist. So its
// tables are initialised only if the call needs them.
enum class Tables { kNeeded, kUnused };

// `checkpoint` is a prefix, one of its files or its folder. If empty, it is a SavedModel's own
// variables, or the checkpoint beside a MetaGraph. Throws Error.
Loading PlanLoading(const ModelFile& model, const std::string& checkpoint, Tables tables);

}  // namespace tfreplay
