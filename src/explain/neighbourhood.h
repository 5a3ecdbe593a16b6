// The graph around a culprit, as it ran.
#pragma once

#include "explain/evidence.h"
#include "explain/explanation.h"

namespace tfreplay {

// A few levels of what the value was made from, and of what the search has seen using it.
std::vector<Neighbour> NeighbourhoodOf(Evidence& evidence, ValueId culprit,
                                       const ReplayOptions& options, bool is_about_nans);

}  // namespace tfreplay
