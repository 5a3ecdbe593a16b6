// Finds the settings that cannot reach what a replay runs. A pass would seem to vouch for them.
#pragma once

#include "core/runtime_values.h"
#include "replay/findings.h"
#include "replay/survey.h"

namespace tfreplay {

// Thread counts, `gpus` and environment variables hold for whatever runs, so they are never idle.
void ReportIdleSettings(const Setup& setup, const Survey& survey, const RuntimeInfo& runtime,
                        Findings& findings);

}  // namespace tfreplay
