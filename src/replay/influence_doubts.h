// What each thing that a graph cannot repeat means for a replay, given what the source supplies.
#pragma once

#include "replay/call_plan.h"
#include "replay/findings.h"

namespace tfreplay {

// What recorded values stand in for, in one session.
struct Supplied {
  bool values = false;  // Python and the clock; iterators when they are distrusted.
  bool draws = false;   // Unseeded ops; seeded ones when they are distrusted.
  bool queues = false;
  bool has_other_cores = false;  // This machine, beside the recorded one.
};

// The stream that state of this kind is, if recorded values can stand in for it.
Stream StreamOf(Influence::Kind kind, const Supplied& supplied);

// For an influence that is no state.
CallPlan::Input InputForNonState(const Influence& influence, const Supplied& supplied,
                                 Findings& findings);

// "depends on NODE (OP), `what`".
FindingId DependenceOn(FindingCode code, const Influence& influence, const std::string& what,
                       const std::string& remedy, Findings& findings);

}  // namespace tfreplay
