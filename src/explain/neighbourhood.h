// Collects the ops around a culprit, as they ran, for the graph on the HTML page.
#pragma once

#include "explain/evidence.h"
#include "explain/explanation.h"

namespace tfreplay {

// Returns the culprit, a few levels of its inputs, and those consumers that the search has visited.
std::vector<Neighbour> NeighbourhoodOf(Evidence& evidence, ValueId culprit,
                                       const ReplayOptions& options, bool is_about_nans);

}  // namespace tfreplay
