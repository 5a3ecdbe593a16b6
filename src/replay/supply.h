// Decides which recorded values stand in for a call's kernels, and checks that the call took them.
#pragma once

#include <optional>

#include "core/runtime_values.h"
#include "replay/running_call.h"

namespace tfreplay {

// Chooses the recorded values that stand in for the call's kernels, by what is distrusted now. The
// call keeps those values without their outputs, in the supply's order.
std::optional<Supply> TakeSupply(RunningCall& call);

// A run of a Python function, or a write to a queue, that the recorded call made and the replayed
// one did not. Null if there is none.
const OutsideValue* SkippedValue(const RunningCall& call, const SupplyUse& use);

}  // namespace tfreplay
