// Notes the order in which the racing kernels of one Session call run.
//
// A kernel that writes a variable waits for those that are using it, and they for it. Otherwise a
// reader could see half of an update, which no order would repeat. So the call still runs in an
// order that TensorFlow chose, and kernels wait only for others that are computing at that moment.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "hook/session_races.h"

namespace tfreplay::hook {

// Applies to the kernels that are made from now on. Not thread-safe.
void FollowRacingKernels();

// These two bracket every Session call, on its thread. `races` is null if the call has none.
void BeginRaceLog(uint64_t sequence, std::shared_ptr<Races> races);
// Returns an encoded KernelOrder. It is empty if nothing raced, or if the order is not known.
std::string EndRaceLog(uint64_t sequence);

}  // namespace tfreplay::hook
