// What `tfreplay diff` does: it holds two recordings against each other, and runs nothing.
#pragma once

#include "compare/graph_changes.h"
#include "tfreplay/replay.h"

namespace tfreplay {

struct DiffResult {
  // The first file stands where a replay has the recording. Calls go by their numbers in it.
  ReplayResult replay;
  std::vector<GraphChange> graph_changes;
  std::vector<Difference> feed_differences;  // The first for each feed. They decide no verdict.
  uint64_t paired_calls = 0;
  uint64_t only_in_first = 0;
  uint64_t only_in_second = 0;
};

// Of the options, the tolerances, `calls` and `fail_fast` count.
DiffResult Diff(Recording& first, Recording& second, const ReplayOptions& options);

}  // namespace tfreplay
