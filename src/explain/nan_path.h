// Follows a NaN or an infinity, the poison, back through one call to the op that made it.
#pragma once

#include "explain/poison.h"
#include "explain/suspect.h"

namespace tfreplay {

// Returns the path from `start` backwards. It ends at an op with no poisoned input, or at a
// constant, a feed or a variable. Values in `cleared` are not followed.
std::vector<ValueId> FollowBack(Evidence& evidence, ValueId start, Poison poison,
                                const std::set<ValueId>& cleared = {});

// Returns the input from which the value most likely got its poison. The inputs of ops that were
// fused with the value's op count too.
std::optional<ValueId> PoisonedInputOf(Evidence& evidence, ValueId value, Poison poison,
                                       const std::set<ValueId>& cleared = {});

// Checks the path's last fork, where another input was poisoned too. If zeroing the input that the
// path took leaves as much poison as before, it was a wrong turn, and is returned.
std::optional<ValueId> WrongTurnIn(const std::vector<ValueId>& path, Poison poison,
                                   std::set<ValueId> cleared, const Setup& setup,
                                   Evidence& evidence, Laboratory& laboratory);

}  // namespace tfreplay
