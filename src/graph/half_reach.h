// Finds the outputs of a call that owe nothing to its arithmetic in half precision.
#pragma once

#include <string>
#include <vector>

#include "graph/effects.h"

namespace tfreplay {

// Each fills `outputs_clear_of_half`, and costs nothing for a call without half precision. A call
// of another function counts as one op.
void MarkHalfReach(RoleFinder& roles, const Signature& signature, Effects& effects);
void MarkHalfReach(RoleFinder& roles, const tf::FunctionDef& function, Effects& effects);
void MarkHalfReach(RoleFinder& roles, const tf::GraphDef& stretch,
                   const std::vector<std::string>& fetches, Effects& effects);

}  // namespace tfreplay
