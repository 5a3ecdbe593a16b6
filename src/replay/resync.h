// After a snapshot, gives each variable that differed a little its recorded value. Training then
// cannot amplify rounding for longer than from one snapshot to the next, and each stretch between
// two snapshots is judged by itself.
#pragma once

#include "replay/variables.h"

namespace tfreplay {

// Not thread-safe.
class Resync {
 public:
  // That output of a snapshot's call is to be written back.
  void Add(const RunningCall& call, size_t output);
  // The runtime must be idle, and must have run nothing since the snapshot.
  void Apply();

 private:
  RunningCall call_;  // Only what names the session.
  std::vector<Variable> recorded_;
  std::vector<State*> states_;
  Variables variables_;
};

}  // namespace tfreplay
