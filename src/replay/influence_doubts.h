// Decides which doubts an unrepeatable op, such as an unseeded one, brings into a replay. That
// depends on which recorded values can replace the op's results.
#pragma once

#include "replay/call_plan.h"
#include "replay/findings.h"

namespace tfreplay {

// Says which kinds of op can take recorded values in one session.
struct Supplied {
  bool values = false;  // Python and the clock; iterators when they are distrusted.
  bool draws = false;   // Unseeded ops; seeded ones when they are distrusted.
  bool queues = false;
  bool has_other_cores = false;    // This machine's core count is not the recorded one.
  bool has_other_devices = false;  // The session lacks a device that its graphs name.
};

// Returns the stream for state of this kind, or kNone if recorded values cannot replace it.
Stream StreamOf(Influence::Kind kind, const Supplied& supplied);

// Returns the plan's input for an influence that is an op and not state.
CallPlan::Input InputForNonState(const Influence& influence, const Supplied& supplied,
                                 Findings& findings);

// Adds a finding whose message is "depends on NODE (OP), `what`".
FindingId DependenceOn(FindingCode code, const Influence& influence, const std::string& what,
                       const std::string& remedy, Findings& findings);

}  // namespace tfreplay
