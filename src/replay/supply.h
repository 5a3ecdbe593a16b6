#pragma once

#include <optional>

#include "ipc/worker_messages.h"
#include "replay/running_call.h"

namespace tfreplay {

// Chooses the recorded values that stand in for the call's kernels, by what is distrusted now. The
// call keeps those values without their outputs, in the supply's order.
std::optional<ipc::Supply> TakeSupply(RunningCall& call);

}  // namespace tfreplay
