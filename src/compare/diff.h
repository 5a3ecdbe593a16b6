// Implements `tfreplay diff`, which compares two recordings without running anything.
#pragma once

#include "pairing/graph_changes.h"
#include "tfreplay/replay.h"

namespace tfreplay {

struct DiffResult {
  // The first file plays the part of the recording, and the calls have its numbers.
  ReplayResult replay;
  std::vector<GraphChange> graph_changes;
  std::vector<Difference> feed_differences;  // The first for each feed. They decide no verdict.
  std::vector<std::string> causes;  // How the weights and the inputs differ, if the results do.
  uint64_t paired_calls = 0;
  uint64_t only_in_first = 0;
  uint64_t only_in_second = 0;
};

// Uses only the tolerances, `calls`, `fail_fast` and `accept` from the options.
DiffResult Diff(Recording& first, Recording& second, const ReplayOptions& options);

}  // namespace tfreplay
