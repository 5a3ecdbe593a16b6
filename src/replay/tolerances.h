// Chooses the tolerance with which an output is compared.
#pragma once

#include <string>
#include "tensor/compare.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// Starts from the dtype's default, applies the options for all floats, and then those for `name`.
Tolerance ToleranceFor(const ReplayOptions& options, const std::string& name, DType dtype);

}  // namespace tfreplay
