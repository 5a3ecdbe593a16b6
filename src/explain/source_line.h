#pragma once

#include <string>
#include <vector>

namespace tfreplay {

// "model.py:12": the innermost line outside TensorFlow and Keras that made the node. Empty if none
// of the serialised GraphDebugInfos knows. `function` is empty for a node of the graph itself.
std::string SourceLineOf(const std::string& node, const std::string& function,
                         const std::vector<std::string>& debug_infos);

}  // namespace tfreplay
