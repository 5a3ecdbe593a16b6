// Builds the JSON of what the differences mean for the model.
#pragma once

#include "report/json_parts.h"
#include "tfreplay/model_impact.h"

namespace tfreplay {

// The fields "scores", "loss" and "other_curves".
Json ImpactJson(const ModelImpact& impact);

}  // namespace tfreplay
