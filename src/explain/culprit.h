// Describes the region that the search found in terms of the user's own nodes, and writes a small
// case: the smallest recording that still shows the problem.
#pragma once

#include "explain/explanation.h"
#include "explain/suspect.h"

namespace tfreplay {

NamedOp NameStep(Evidence& evidence, ValueId id);

// `found` lies between tapped values, and `narrowed` is the part of it that is to blame.
Culprit DescribeCulprit(Evidence& evidence, const Region& found, const Region& narrowed);

// Writes the suspect as a recording that holds the base's results. If the user asked for the file,
// it is also run as a check. Returns nothing unless it still shows the problem.
std::optional<SmallCase> TrySmallCase(const Suspect& suspect, const StillShows& shows,
                                      const std::string& base_version,
                                      const ExplainOptions& options, Evidence& evidence,
                                      Laboratory& laboratory);
// The fallback: copies the whole experiment, with `base` as the recorded result of its call.
SmallCase WholeCallCase(const Experiment& experiment, const CallGraph& call, const Outcome& base);

}  // namespace tfreplay
