// Splits a stretch of eager code into the parts that share no data, such as the turns of a loop
// that calls a model.
#pragma once

#include "graph/flat_graph.h"

namespace tfreplay {

struct CallPart {
  std::vector<int> feeds;
  std::vector<int> fetches;
};

// Each part has some of the whole's feeds, and those of its fetches that depend on them.
std::vector<CallPart> SeparateParts(const FlatGraph& graph, const CallPart& whole);

}  // namespace tfreplay
