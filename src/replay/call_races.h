// Makes a call whose ops race for a variable give its recorded results. That takes the call's
// KernelOrder, or else the check in racing_fetches.h.
#pragma once

#include "replay/running_call.h"

namespace tfreplay {

// Whether the call's end may bring an order for its kernels, which it must then be run with.
bool MayHaveOrder(const RunningCall& call);

void PrepareForRaces(const RunningCall& call, RuntimeCall& command);

// If the call and what it is compared with kept to one order, the races that this settles no longer
// excuse a difference. It must come before the call is judged.
void SettleRaces(RunningCall& call, const ReplayOptions& options, RuntimeReply& reply);

}  // namespace tfreplay
