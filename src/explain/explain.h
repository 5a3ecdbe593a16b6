// From "it changed" to the op and the setting that did it.
#pragma once

#include "explain/explanation.h"

namespace tfreplay {

// Throws Error for bad options, or a TensorFlow that does not load.
Explanation ExplainDifference(const SourceOpener& open, const ExplainOptions& options);

// Tries each TensorFlow in the order of their versions, and explains the first that differs. A base
// that names none is the one among them that has the recorded version.
Explanation ExplainFirstVersion(const SourceOpener& open, ExplainOptions options,
                                const std::vector<std::string>& tensorflows);

// Where the first NaN or infinity came from. It needs no base.
Explanation ExplainNan(const SourceOpener& open, ExplainOptions options);

}  // namespace tfreplay
