// Finds the steps at which a call's failure shows.
#pragma once

#include "compare/repetition.h"
#include "explain/locator.h"

namespace tfreplay {

// The steps of the `side` that leads the evidence at which its call failed, crashed or hung.
std::vector<int> FatalSteps(Evidence& evidence, Side side);

Symptoms FindSymptoms(Evidence& evidence, Side lead, const Symptom& symptom);

// The side whose run tells more: the one that failed, or else one without XLA.
Side ChooseLead(const KernelLog& own, const KernelLog& base);

}  // namespace tfreplay
