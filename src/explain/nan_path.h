// Follows a NaN or an infinity back through one call, to where it was made.
#pragma once

#include "explain/evidence.h"
#include "explain/nan_scan.h"

namespace tfreplay {

// From `start` back. The last is an op that got none, or a constant, a feed or a variable.
std::vector<ValueId> FollowBack(Evidence& evidence, ValueId start, Poison poison);

// The input of the value's op, or of those fused with it, that it most likely has its poison from.
std::optional<ValueId> PoisonedInputOf(Evidence& evidence, ValueId value, Poison poison);

// Up to the nearest values that were tapped.
Region TappedRegionOf(Evidence& evidence, ValueId value);

}  // namespace tfreplay
