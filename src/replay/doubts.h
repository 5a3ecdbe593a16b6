// Why a value might not be what was recorded. Doubts start at an op or a call, and flow with the
// data: into outputs, into state, and from there into later calls.
#pragma once

#include <array>
#include <memory>
#include <set>
#include <vector>

#include "graph/effects.h"
#include "replay/findings.h"

namespace tfreplay {

// In the order in which they are blamed.
enum class Doubt {
  kBroken,        // An earlier call has failed its check.
  kUnrepeatable,  // A match would be luck: an unseeded op, or the clock.
  // For these a match is a real check, but a mismatch proves nothing.
  kFiles,    // Came from a file. Counts only once one has been refused, or found changed.
  kMissing,  // Something that the program did was not repeated.
  kRace,
  kPipeline,  // From a dataset that cannot be run again as it ran.
  kCores,     // From a dataset whose order depends on the number of cores, which has changed.
  kDrift,     // Trained through calls that were inexact.
};

// One finding for each kind of doubt is enough to judge by.
class Doubts {
 public:
  [[nodiscard]] FindingId operator[](Doubt kind) const {
    return findings_[static_cast<size_t>(kind)];
  }

  void Add(Doubt kind, FindingId finding) {
    FindingId& own = findings_[static_cast<size_t>(kind)];
    if (own == FindingId::kNone) own = finding;
  }

  void Add(const Doubts& other) {
    for (size_t i = 0; i < findings_.size(); ++i) Add(static_cast<Doubt>(i), other.findings_[i]);
  }

 private:
  std::array<FindingId, static_cast<size_t>(Doubt::kDrift) + 1> findings_{};
};

// What is known about one variable, queue, table or the like.
struct State {
  Influence::Kind kind = Influence::Kind::kOtherState;
  Doubts doubts;
  // For an iterator or a variant: the state that it comes from, or goes on reading.
  std::set<std::shared_ptr<State>> reads;
  bool seen_inexact = false;  // An output that read it was close, but not identical.
  // A call that blocks on it was given up. Later ones would only block too.
  FindingId abandoned = FindingId::kNone;
  FindingId absent = FindingId::kNone;  // The eager call that should have made it did not.
};

}  // namespace tfreplay
