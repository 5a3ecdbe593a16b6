// Renders what the differences mean for the model: the changed predictions, and the loss.
#pragma once

#include "report/replay_text.h"

namespace tfreplay {

// Writes nothing for the outputs and the curves on which the sides agree exactly.
void WriteImpact(const ModelImpact& impact, const Wording& wording, Detail detail, TextWriter& out);

}  // namespace tfreplay
