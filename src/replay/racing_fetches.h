// Checks a fetch that races with its variable's update, where the source holds no KernelOrder.
//
// Such a fetch shows the variable either before or after the update. So the runtime computes it
// alone on both sides of the call, and the recorded value must be one of those two.
#pragma once

#include <vector>

#include "calls/session_model.h"
#include "core/runtime_values.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// Returns the fetches that race, and that depend on nothing but one variable.
std::vector<std::string> FindRacingFetches(SessionModel& model, const Signature& signature,
                                           const Effects& effects);

// Replaces each such output by what the other order gives, if only that agrees with `expected`.
void ChooseRacingFetches(const Signature& signature, const std::vector<std::string>& racing,
                         const Response& expected, const ReplayOptions& options,
                         RuntimeReply& reply);

}  // namespace tfreplay
