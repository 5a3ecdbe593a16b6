#pragma once

#include <optional>

#include "ipc/worker_messages.h"
#include "replay/running_call.h"

namespace tfreplay {

// Chooses the recorded values that stand in for the call's kernels, by what is distrusted now. The
// call keeps those values without their outputs, in the supply's order.
std::optional<ipc::Supply> TakeSupply(RunningCall& call);

// A run of a Python function, or a write to a queue, that the recorded call made and the replayed
// one did not. Null if there is none.
const OutsideValue* SkippedValue(const RunningCall& call, const ipc::SupplyUse& use);

}  // namespace tfreplay
