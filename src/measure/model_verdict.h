// Gives a benchmarked model its verdict. A model has no recorded results, and no replay judges it.
#pragma once

#include "measure/bench_summary.h"

namespace tfreplay {

// Compares a setup's outputs with the reference setup's. An output that varies between the
// reference's own passes is unverifiable. Each setup must have had a round.
void CompareModelOutputs(const SetupSamples& own, const SetupSamples& base,
                         const ReplayOptions& judging, PassResult& pass_result);

// Adds the idle settings to the ledger, and lets the ledger worsen the verdict. `times` must have
// its ops.
void SettleModel(const ReplayOptions& judging, SetupTimes& times);

}  // namespace tfreplay
