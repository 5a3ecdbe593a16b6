// Gives the variables that belong together in two runs one name, so that a diff can pair the values
// in their snapshots.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "pairing/run_pairs.h"

namespace tfreplay {

// By each variable's place in its run's outline. A variable with no counterpart has no entry,
// unless it is one of the first run's sums, which must count as not compared.
using WeightNames = std::map<size_t, std::string>;

// Returns the first run's names, and the second's. Both come from the first run's labels.
std::pair<WeightNames, WeightNames> NameWeights(const RunPairs& runs);

}  // namespace tfreplay
