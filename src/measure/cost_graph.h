// Builds a CostGraphDef from traces. TensorFlow's own would slow every run of its session, and has
// nothing to say about eager calls.
#pragma once

#include <string>
#include <string_view>
#include <vector>
#include "trace/step_trace.h"

namespace tfreplay {

struct CostSources {
  // RunMetadata. Of two runs that have a node, the earlier one counts.
  std::vector<std::string_view> timed;
  // These come after, and give their nodes memory but no time.
  std::vector<std::string_view> init;
};

// A node's time is its total in the run, and each size the largest. A node that is named as an
// input but never ran, as in a branch that was not taken, has no cost. Throws Error.
std::string MergedCostGraph(const CostSources& sources);

}  // namespace tfreplay
