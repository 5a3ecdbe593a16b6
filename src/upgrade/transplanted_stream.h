// One run's recording, changed so that its paired calls can be held against the other run's. Both
// runs then draw the same random numbers, and the second takes the first one's inputs.
#pragma once

#include "pairing/draw_seeds.h"
#include "source/source.h"

namespace tfreplay {

// The recordings of the old run and of the new one. `pairs` must outlive it.
struct TwoRuns {
  enum class Run { kFirst, kSecond };

  SourceOpener first;
  SourceOpener second;
  const RunPairs& pairs;
  DrawSeeds seeds{pairs};

  // Recorded elements stand in for its datasets, and it has no snapshot to compare. It must not
  // outlive this.
  [[nodiscard]] std::unique_ptr<Recording> Transplanted(Run run) const;
};

}  // namespace tfreplay
