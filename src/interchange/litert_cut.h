// Writes a part of a .tflite file as a model of its own. New tables go in front of the file's bytes
// and point into them, so that all that tfreplay does not understand stays as it is.
#pragma once

#include "base/file.h"
#include "interchange/model_graph.h"
#include "tfreplay/call.h"

namespace tfreplay {

// `graph` is what `file` has as its subgraph with that number.
Request WriteLiteRtCut(std::string_view file, size_t subgraph, const ModelGraph& graph,
                       const Cut& cut, const fs::path& path);

}  // namespace tfreplay
