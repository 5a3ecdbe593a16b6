// Finds what keeps the comparison of a pair of calls from being the last word.
#pragma once

#include "replay/findings.h"
#include "upgrade/turn.h"

namespace tfreplay {

struct PairDoubts {
  // Why the two calls may not have started alike. It counts only if their values differ.
  FindingId excuse = FindingId::kNone;
  std::vector<FindingId> gaps;  // What stays unchecked even if they agree.
};

PairDoubts FindPairDoubts(const RunPairs& runs, const CallPair& pair, const PairedValues& paired,
                          Findings& findings);

// For a sum of the old run's that has no partner, or only a guessed one that disagrees.
FindingId AddLoneTotal(const std::string& name, Findings& findings);

}  // namespace tfreplay
