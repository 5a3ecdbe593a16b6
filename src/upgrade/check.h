// Implements `tfreplay check`, which says whether a program does in a new environment what it did
// in an old one. It asks a replay about the kernels, a transplant about the graphs, and the two
// recordings about the rest.
#pragma once

#include "measure/statistics.h"
#include "pairing/causes.h"
#include "upgrade/parting.h"

namespace tfreplay {

struct CheckOptions : ExplainOptions {
  bool has_base = false;  // Whether `base` is the old run's TensorFlow.
  // Records the program in the old environment once more. Null if only recordings were given.
  std::function<SourceOpener()> record_again;
};

struct CheckResult {
  enum class Cause { kNone, kKernel, kGraph, kWeights, kInputs };
  struct Run {
    std::string tensorflow;
    std::map<std::string, std::string> packages;
  };

  ReplayResult replay;  // All findings and the whole ledger. Where it says "recorded", read "old".
  Both<Run> runs;       // The base is the old one.
  bool still_runs = true;
  std::optional<Verdict> kernels;  // Of the old graphs, on the new TensorFlow.
  uint64_t paired_calls = 0;
  uint64_t paired_weights = 0;

  Cause cause = Cause::kNone;
  Role role = Role::kCompute;  // Of the call that shows it.
  std::optional<Difference> difference;
  std::optional<Parting> parting;
  std::vector<GraphChange> dataset_changes;  // If they are the cause.
  std::vector<std::string> left_to_chance;   // How the runs differed without deciding anything.
  std::optional<RatioEstimate> time_ratio;   // The new run's calls over the old one's, as recorded.
};

// Throws Error for bad options, or a TensorFlow that does not load.
CheckResult Check(const SourceOpener& first, const SourceOpener& second,
                  const CheckOptions& options);

}  // namespace tfreplay
