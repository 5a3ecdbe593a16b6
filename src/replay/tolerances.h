#pragma once

#include <string>
#include "tensor/compare.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// The dtype's default, changed by the options for all floats, and then by those for this output.
Tolerance ToleranceFor(const ReplayOptions& options, const std::string& name, DType dtype);

}  // namespace tfreplay
