// Investigates one failed call: repeats it, locates the culprit, and finds the cause.
#pragma once

#include "compare/lockstep.h"
#include "explain/explanation.h"

namespace tfreplay {

// Fills in the explanation, whose `replay` holds the findings that blame the call.
void Investigate(const SourceOpener& open, const ExplainOptions& options, const Failure& failure,
                 Explanation& explanation);
// The same, for a table that differs in a snapshot. It searches the calls that filled tables.
void InvestigateSnapshot(const SourceOpener& open, const ExplainOptions& options,
                         const Failure& failure, Explanation& explanation);

}  // namespace tfreplay
