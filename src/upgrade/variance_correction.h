// Keras 2's fused batch normalisation multiplies a batch's variance by n/(n - 1) before it enters
// the moving average, and Keras 3 does not. From n = 100 on, that is less than the noise which
// sampling leaves in the average: 1/n against 0.1/sqrt(n), at the default momentum.
#pragma once

#include "upgrade/turn.h"

namespace tfreplay {

// Whether the value is a moving variance that differs only by such a small correction.
bool LacksOnlySmallCorrection(const PairedValue& value, const CallFlow& old_call);

}  // namespace tfreplay
