// A region that may be where the trouble starts, and what it did when it was run alone.
#pragma once

#include "explain/laboratory.h"

namespace tfreplay {

struct Suspect {
  Region region;
  std::optional<Both<Outcome>> alone;  // Nothing if it cannot run alone, or has not.
};

// Fills in `alone` for those that can run.
void RunAlone(std::span<Suspect> suspects, Evidence& evidence, Laboratory& laboratory);

using StillShows = std::function<bool(const Both<Outcome>&)>;

// The smallest part of a suspect that still shows the trouble: it may end sooner, or start later
// from the values that were tapped.
Suspect Shrink(Suspect suspect, const StillShows& shows, Evidence& evidence,
               Laboratory& laboratory);

// What the region gives on one setup as it is, and then with each of these inputs changed in turn.
// Empty if it cannot be run.
std::vector<Tensor> ResultsWith(const Region& region,
                                const std::vector<std::pair<ValueId, Tensor>>& changes,
                                const Setup& setup, Evidence& evidence, Laboratory& laboratory);

// The steps that are neither constants nor mere reads.
std::vector<int> WorkingSteps(const Region& region, Dataflow& flow);

}  // namespace tfreplay
