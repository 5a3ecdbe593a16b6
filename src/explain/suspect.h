// A suspect is a region in which a difference or a NaN may begin. These functions test suspects by
// running them alone, and shrink them.
#pragma once

#include "explain/laboratory.h"

namespace tfreplay {

struct Suspect {
  Region region;
  std::optional<Both<Outcome>> alone;  // Nothing until the region has been run alone.
};

// Fills in `alone` for those that can run.
void RunAlone(std::span<Suspect> suspects, Evidence& evidence, Laboratory& laboratory);

using StillShows = std::function<bool(const Both<Outcome>&)>;

// Returns the smallest part of a suspect that still shows the problem. That part may end sooner, or
// start later from tapped values. Each round of shrinking runs one batch of fragments.
Suspect Shrink(Suspect suspect, const StillShows& shows, Evidence& evidence,
               Laboratory& laboratory);

// Runs the region on one setup, first unchanged and then once for each changed input, and returns
// those results in order. Returns none if the region cannot run alone or is too large.
std::vector<Tensor> ResultsWith(const Region& region,
                                const std::vector<std::pair<ValueId, Tensor>>& changes,
                                const Setup& setup, Evidence& evidence, Laboratory& laboratory);

// The steps that are neither constants nor mere reads.
std::vector<int> WorkingSteps(const Region& region, Dataflow& flow);

}  // namespace tfreplay
