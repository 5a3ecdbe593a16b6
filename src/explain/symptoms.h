// Finds the steps at which a call's failure shows. The Locator starts its search from them.
#pragma once

#include "compare/repetition.h"
#include "explain/locator.h"

namespace tfreplay {

// Returns the steps at which the call failed, crashed or hung on the evidence's lead side.
std::vector<int> FatalSteps(Evidence& evidence);

// The results whose names are `settled` are left out.
Symptoms FindSymptoms(Evidence& evidence, const Symptom& symptom,
                      const std::set<std::string>& settled);

// Finds the same results in a third run, which is the evidence's only one.
std::vector<ValueId> SymptomsInPlainRun(Evidence& evidence, const Symptom& symptom,
                                        const Failure& failure);

// Chooses the side whose run shows more: the one that failed, or else one that did not use XLA.
Side ChooseLead(const KernelLog& own, const KernelLog& base);

}  // namespace tfreplay
