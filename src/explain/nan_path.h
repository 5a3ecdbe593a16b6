// Follows a NaN or an infinity back through one call, to where it was made.
#pragma once

#include "explain/nan_scan.h"
#include "explain/suspect.h"

namespace tfreplay {

// From `start` back. The last is an op that got none, or a constant, a feed or a variable.
// Values that are `cleared` are not followed.
std::vector<ValueId> FollowBack(Evidence& evidence, ValueId start, Poison poison,
                                const std::set<ValueId>& cleared = {});

// The input of the value's op, or of those fused with it, that it most likely has its poison from.
std::optional<ValueId> PoisonedInputOf(Evidence& evidence, ValueId value, Poison poison,
                                       const std::set<ValueId>& cleared = {});

// If the path could have taken another input somewhere, and its origin's poison proves not to reach
// its start, this is the last input that it should not have taken.
std::optional<ValueId> WrongTurnIn(const std::vector<ValueId>& path, Poison poison,
                                   std::set<ValueId> cleared, const Setup& setup,
                                   Evidence& evidence, Laboratory& laboratory);

}  // namespace tfreplay
