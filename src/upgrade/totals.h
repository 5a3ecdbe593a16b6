// Pairs the sums and metrics that two calls have added to. Both runs have added up the same
// batches, so those must agree.
#pragma once

#include "upgrade/turn.h"

namespace tfreplay {

void AddTotals(const RunPairs& runs, const CallPair& pair, const Both<Turn>& turns,
               PairedValues& paired);

}  // namespace tfreplay
