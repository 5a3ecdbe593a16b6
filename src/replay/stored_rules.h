// Reads the tolerances and the accepted kinds that a tfreplay.toml keeps beside the sources.
#pragma once

#include <optional>

#include "base/file.h"
#include "tfreplay/replay.h"

namespace tfreplay {

struct StoredRules {
  fs::path file;
  StoredTolerances tolerances;
  std::set<FindingCode> accept;
};

// Looks only in the source's own folder, so that no distant file can loosen a gate. Returns nothing
// if there is no file, or it has no such rules. Throws Error for an invalid one.
std::optional<StoredRules> RulesBeside(const fs::path& source);

// Adds the rules beside `source` to `options`, and returns them. `output_names` is as for
// SeparatePatterns.
std::optional<StoredRules> ApplyRulesBeside(
    const fs::path& source, const std::function<std::set<std::string>()>& output_names,
    ReplayOptions& options);

}  // namespace tfreplay
