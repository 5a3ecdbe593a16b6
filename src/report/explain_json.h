// Builds the parts of explain's JSON that `check` and --converted reuse.
#pragma once

#include "report/explain_report.h"
#include "report/json_parts.h"

namespace tfreplay {

Json CulpritJson(const Culprit& culprit, CallId call);
Json ConvertedPartJson(const ConvertedPart& part);
Json ExplainJson(const ExplainReport& report);

}  // namespace tfreplay
