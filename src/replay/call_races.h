// Makes a call whose ops race for a variable give its recorded results. That takes the call's
// KernelOrder, or else the check in racing_fetches.h.
#pragma once

#include "replay/running_call.h"

namespace tfreplay {

// Whether the call may have a KernelOrder, which comes only with its end, or may run a node that
// is in another call's. The runtime tells kernels apart by name alone, so such calls run one at a
// time.
bool MayMeetOrder(const RunningCall& call);

void PrepareForRaces(const RunningCall& call, RuntimeCall& command);

// If the call and what it is compared with kept to one order, the races that this settles no longer
// excuse a difference. It must come before the call is judged.
void SettleRaces(RunningCall& call, const ReplayOptions& options, RuntimeReply& reply);

}  // namespace tfreplay
