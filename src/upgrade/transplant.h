// Runs the new run's graphs on the old run's weights and inputs, call by call, and compares them
// with the old graphs. So seeds, shuffling and initial weights cannot decide the answer.
//
// It is two replays on two threads, as a lockstep run is, but of two recordings.
#pragma once

#include "explain/explanation.h"
#include "upgrade/state_lock.h"

namespace tfreplay {

struct TransplantResult {
  // The calls have the old run's numbers. Its ledger lacks the calls that have no partner.
  ReplayResult replay;
  uint64_t paired_weights = 0;
  std::vector<StateLock::OtherWeight> other_weights;
  std::set<std::string> uncorrected_variances;  // See upgrade/variance_correction.h.

  // The first pair whose graphs differ.
  struct Failure {
    CallPair pair;
    Both<Turn> turns;
    std::vector<PairedValue> values;  // Those that differ. None if one of the calls failed.
  };
  std::optional<Failure> failure;
};

// The old graphs run on the options' base. It stops at the first failure.
TransplantResult Transplant(const TwoRuns& runs, const ExplainOptions& options);

}  // namespace tfreplay
