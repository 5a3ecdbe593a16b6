// A supply is the set of recorded values that replace the results of some kernels in one call.
// These functions choose the supply, and check afterwards that the call used it.
#pragma once

#include <optional>

#include "core/runtime_values.h"
#include "replay/running_call.h"

namespace tfreplay {

// Chooses the call's supply, according to which streams are distrusted now. Afterwards
// `call.values` holds the same values in the same order, without their outputs, and
// `call.echoes` is set.
std::optional<Supply> TakeSupply(RunningCall& call);

// Returns a py_func run or a queue write that the recorded call made and the replayed one did not.
// Returns null if there is none.
const OutsideValue* SkippedValue(const RunningCall& call, const SupplyUse& use);

}  // namespace tfreplay
