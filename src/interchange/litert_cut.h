// Writes a part of a .tflite file as a model of its own. New tables go in front of the file's bytes
// and point into them, so that all that tfreplay does not understand stays as it is.
#pragma once

#include "interchange/converted_file.h"

namespace tfreplay {

// `graph` is what the file has as its subgraph with that number.
struct LiteRtSource {
  std::string_view file;
  size_t subgraph = 0;
  const ModelGraph& graph;
};

// In both, each output is copied by an op of its own. LiteRT's C API returns zeros for a tensor
// whose op sizes it during the run, as a RESHAPE of a batch does.
RunnableModel WriteLiteRtCut(const LiteRtSource& source, const Cut& cut, const fs::path& path);
RunnableModel WriteWholeLiteRtModel(const LiteRtSource& source, const fs::path& path);

}  // namespace tfreplay
