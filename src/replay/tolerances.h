// Chooses the tolerance with which an output is compared.
#pragma once

#include <string>
#include "tensor/compare.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// What the user gave for all floats, and then for `name`. If either part is set, it decides alone.
ToleranceChoice ChosenTolerance(const ReplayOptions& options, const std::string& name, DType dtype);

// The same, with the dtype's default for each part that is not set.
Tolerance ToleranceFor(const ReplayOptions& options, const std::string& name, DType dtype);

}  // namespace tfreplay
