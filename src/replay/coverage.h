// Makes the ledger and the verdict from the findings. This is the only place that decides whether a
// result passes.
#pragma once

#include <set>

#include "tfreplay/replay.h"

namespace tfreplay {

// Adds to the ledger's entry of the same kind, if there is one.
void AddUnchecked(Coverage& coverage, const Unchecked& more);

// Sets the verdict from the result's findings and its ledger, which must be complete. It first
// marks the entries and findings of the accepted kinds. It may be called again after either has
// grown.
void SettleVerdict(const std::set<FindingCode>& accept, ReplayResult& result);

}  // namespace tfreplay
