// Builds the part of explain's JSON that `check` reuses.
#pragma once

#include "explain/explanation.h"
#include "report/json_parts.h"

namespace tfreplay {

Json CulpritJson(const Culprit& culprit, CallId call);

}  // namespace tfreplay
