// Finds the steps at which a call's failure shows. The Locator starts its search from them.
#pragma once

#include "compare/repetition.h"
#include "explain/locator.h"

namespace tfreplay {

// Returns the steps at which the call failed, crashed or hung. `side` must be the evidence's lead.
std::vector<int> FatalSteps(Evidence& evidence, Side side);

Symptoms FindSymptoms(Evidence& evidence, Side lead, const Symptom& symptom);

// Chooses the side whose run shows more: the one that failed, or else one that did not use XLA.
Side ChooseLead(const KernelLog& own, const KernelLog& base);

}  // namespace tfreplay
