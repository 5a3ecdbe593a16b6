// Makes the ledger and the verdict from the findings. This is the only place that decides whether a
// result passes.
#pragma once

#include <set>

#include "tfreplay/replay.h"

namespace tfreplay {

// The entry for an unverifiable finding. It counts the finding's calls, or else 1.
Unchecked UncheckedOf(const Finding& finding);

// Adds to the ledger's entry of the same kind, if there is one. An entry always gets a remedy.
void AddUnchecked(Coverage& coverage, Unchecked more);
// Adds all of another ledger, as for the sum of several sources.
void AddCoverage(Coverage& coverage, const Coverage& more);

// Returns the first entry that keeps a result from passing, or null.
const Unchecked* FirstUnaccepted(const Coverage& coverage);

// Sets the verdict from the result's findings and its ledger, which must be complete. It marks the
// entries and findings of the accepted kinds, and moves those findings to the end. If the ledger
// alone decides, its first entry becomes the first finding, so every result that fails has one.
// This may be called again after either has grown.
void SettleVerdict(const std::set<FindingCode>& accept, ReplayResult& result);

}  // namespace tfreplay
