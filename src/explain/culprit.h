// Puts a region in the user's words.
#pragma once

#include "explain/explanation.h"
#include "explain/suspect.h"

namespace tfreplay {

NamedOp NameStep(Evidence& evidence, ValueId id);

// `found` lies between tapped values, and `narrowed` is the part of it that is to blame.
Culprit DescribeCulprit(Evidence& evidence, const Region& found, const Region& narrowed);

// Writes the suspect as a recording with the base's results, and runs that file if the user wants
// it. Nothing unless it still shows the trouble.
std::optional<SmallCase> TrySmallCase(const Suspect& suspect, const StillShows& shows,
                                      const std::string& base_version,
                                      const ExplainOptions& options, Evidence& evidence,
                                      Laboratory& laboratory);
// The experiment, with `base` as its call's result.
SmallCase WholeCallCase(const Experiment& experiment, const CallGraph& call, const Outcome& base);

}  // namespace tfreplay
