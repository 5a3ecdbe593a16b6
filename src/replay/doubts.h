// A doubt is a reason, other than a change in TensorFlow, why a value might differ from the
// recorded one. Doubts start at an op or a call and flow with the data: into outputs, into state,
// and from there into later calls. A value in doubt that differs is blamed on the doubt's finding.
#pragma once

#include <array>
#include <memory>
#include <set>
#include <vector>

#include "graph/effects.h"
#include "replay/findings.h"
#include "replay/lineage.h"

namespace tfreplay {

// If a value has several kinds of doubt, the first in this order is blamed.
enum class Doubt {
  kBroken,        // An earlier call has failed its check.
  kUnrepeatable,  // A match would be luck: an unseeded op, or the clock.
  // For these a match is a real check, but a mismatch proves nothing.
  kFiles,    // It came from a file. This counts only once a file was refused or had changed.
  kMissing,  // Something that the program did was not repeated.
  kRace,
  kPipeline,  // From a dataset that cannot be run again as it ran.
  kCores,     // From a dataset whose order depends on the number of cores, which has changed.
  kDrift,     // Trained through calls that were inexact.
};

// Holds the first finding of each kind of doubt, which is all that a verdict needs.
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

// These are the kinds of state that a snapshot can hold.
inline bool IsVariableOrTable(Influence::Kind kind) {
  return kind <= Influence::Kind::kMutableTable;
}

// What is known about one variable, queue, table or the like.
struct State {
  Influence::Kind kind = Influence::Kind::kOtherState;
  Doubts doubts;
  // For an iterator or a variant: the state that it comes from, or goes on reading.
  std::set<std::shared_ptr<State>> reads;
  bool seen_inexact = false;  // An output that read it was close, but not identical.
  // Set if the replay gave up on a call that blocked on this state. Later calls would block too.
  FindingId abandoned = FindingId::kNone;
  FindingId absent = FindingId::kNone;  // Set if the eager call that makes it did not succeed.
  bool stood_in = false;                // It is an Optional that came from the recording.
  // Set if a dataset's function writes it. That may happen at any time, so the doubt never ends.
  FindingId written_by_dataset = FindingId::kNone;
  Lineage lineage;

  // Its value has been replaced, or found right.
  void ForgetDoubts() {
    *this = {.kind = kind, .written_by_dataset = written_by_dataset, .lineage = std::move(lineage)};
  }
};

}  // namespace tfreplay
