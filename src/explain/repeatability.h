// Hunts for a race that two runs would seldom show, by running calls many times from one state.
#pragma once

#include "compare/lockstep.h"

namespace tfreplay {

struct Repeats {
  uint64_t calls = 0;  // That were repeated.
  // The first call whose results varied. Its `base` is the first run.
  std::optional<Failure> failure;
  bool has_died = false;  // TensorFlow crashed or hung, so some calls were not reached.
};

// Runs the 1st, 4th, 16th and so on of each signature's calls `times` more times. It skips calls
// that change more than variables, since those cannot be undone.
Repeats RepeatCalls(const SourceOpener& open, const CompareOptions& options, uint64_t times);

}  // namespace tfreplay
