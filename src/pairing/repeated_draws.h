// A transplant gives each random op one seed, so the op draws the same numbers whenever it runs.
// This finds where that makes two values equal that the program keeps apart.
#pragma once

#include <string>
#include <vector>

#include "graph/loop_finder.h"
#include "pairing/call_draws.h"

namespace tfreplay {

// Returns the path of an op that would apply the same draw to the same data twice, or nothing.
std::string FindRepeatedDraw(const FlatGraph& flat, const LoopFinder& loops,
                             const std::vector<int>& draws, const FactsOf& facts_of);

}  // namespace tfreplay
