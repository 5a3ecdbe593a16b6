// Finds the line of the user's program that created a node.
#pragma once

#include <string>
#include <vector>

namespace tfreplay {

// Returns the innermost line outside TensorFlow and Keras, as "model.py:12". The result is empty if
// none of the serialised GraphDebugInfos has it. `function` is empty for a top-level node.
std::string SourceLineOf(const std::string& node, const std::string& function,
                         const std::vector<std::string>& debug_infos);

}  // namespace tfreplay
