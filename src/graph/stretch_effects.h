// Finds the Effects of a stretch of eager code, by following each op's influences along its edges.
// The ops ran one after another, so a variable's value is that of its latest write.
#pragma once

#include <span>

#include "graph/effects.h"

namespace tfreplay {

// The graph's first nodes are its feeds. `feeds` has the state that each of those stands for, or
// null for a plain tensor.
Effects FindStretchEffects(RoleFinder& finder, const tf::GraphDef& stretch,
                           std::span<const Influence* const> feeds,
                           const std::vector<std::string>& fetches);

}  // namespace tfreplay
