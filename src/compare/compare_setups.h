// Implements `tfreplay compare`. It runs two setups in lockstep, and then runs the first failing
// call again to check that each side agrees with itself. A free-running comparison gets a control
// run instead.
#pragma once

#include "compare/repetition.h"

namespace tfreplay {

struct CompareResult {
  ReplayResult replay;  // Where it says "recorded", read "on the base".
  std::string base_version;
  bool is_repeatability_test = false;
  bool is_free_running = false;
  std::optional<Both<bool>> agrees_with_itself;  // In the first call that failed.
  std::vector<DriftPoint> drift;
  std::vector<DriftPoint> control;  // The base against itself, with its state moved by one ULP.
};

CompareResult CompareSetups(const SourceOpener& open, const CompareOptions& options,
                            Coupling coupling);

// "this setup", "the base" or "each side"; empty if both agree with themselves.
std::string_view InconstantSide(const Both<bool>& agrees_with_itself);

}  // namespace tfreplay
