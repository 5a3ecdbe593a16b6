// Chooses the tolerance with which an output is compared.
#pragma once

#include <string>
#include "tensor/compare.h"
#include "tfreplay/replay.h"

namespace tfreplay {

using NamedTolerances = std::map<std::string, ToleranceChoice>;

// What the user gave for `name`, or else for all floats. If either part is set, it decides alone.
ToleranceChoice ChosenTolerance(const ReplayOptions& options, const std::string& name, DType dtype);

// The same, with the dtype's default for each part that is not set.
Tolerance ToleranceFor(const ReplayOptions& options, const std::string& name, DType dtype);

// Both take "node" for "node:0", and a variable's name for that of the op that reads it.
bool NamesOutput(std::string_view name, std::string_view output);
bool PatternMatchesOutput(const std::string& pattern, std::string_view output);

// Moves each name with a wildcard to `by_pattern`, unless an output has that very name. It calls
// `output_names`, which may be slow, only if there is such a name.
void SeparatePatterns(NamedTolerances& by_output, NamedTolerances& by_pattern,
                      const std::function<std::set<std::string>()>& output_names);

}  // namespace tfreplay
