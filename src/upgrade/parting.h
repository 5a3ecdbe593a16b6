// Finds the first place at which two graphs part, when both run on the same weights and inputs.
//
// This is explain's walk back between values that both sides show. The graphs' names and details
// differ, so a value counts as shown on both if the other side computed the same numbers anywhere.
// Two ways to write one formula part and then meet again, and the walk stops where they meet.
#pragma once

#include "upgrade/transplant.h"

namespace tfreplay {

struct Parting {
  Culprit culprit;  // Its scope is its layer.
  // Whether the op is the old graph's. The new one then leaves out what it does.
  bool is_in_old_graph = false;
  CallId call = CallId::kNone;  // In that graph's run.
};

// Nothing if the calls cannot be watched.
std::optional<Parting> FindParting(const TwoRuns& runs, const TransplantResult::Failure& failure,
                                   const ExplainOptions& options);

}  // namespace tfreplay
