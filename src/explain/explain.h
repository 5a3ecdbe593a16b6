// These are the entry points of `tfreplay explain`. Each finds the first call that goes wrong, runs
// it again with every kernel tapped, and searches back to the op that is responsible.
#pragma once

#include "explain/explanation.h"

namespace tfreplay {

// Finds the op, and the setting, behind the first difference between two setups. Throws Error for
// bad options, or a TensorFlow that does not load.
Explanation ExplainDifference(const SourceOpener& open, const ExplainOptions& options);

// Tries the TensorFlows from oldest to newest, and explains the first that differs from the base.
// If the base names no TensorFlow, the one with the recorded version is used.
Explanation ExplainFirstVersion(const SourceOpener& open, ExplainOptions options,
                                const std::vector<std::string>& tensorflows);

// Finds the op that made the first NaN or infinity. It needs no base.
Explanation ExplainNan(const SourceOpener& open, ExplainOptions options);

}  // namespace tfreplay
