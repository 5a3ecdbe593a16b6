// Finds the line of the user's program that created a node, in serialised GraphDebugInfos.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tfreplay {

// Returns the innermost line of the user's own code, as "model.py:12". The result is empty if none
// of the infos has it. `function` is empty for a top-level node.
std::string SourceLineOf(const std::string& node, const std::string& function,
                         const std::vector<std::string>& debug_infos);

// Cuts TensorFlow's whole stack traces down to places (core/source_places.h). Each function's name
// is followed by its GraphDebugInfo.
std::string PlacesIn(const std::vector<std::string_view>& functions_and_infos);

}  // namespace tfreplay
