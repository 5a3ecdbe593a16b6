// Rewrites random ops so that two graphs draw the same numbers, however each of them was seeded.
// Each becomes the stateless op of its distribution, with a fixed seed, so its numbers depend only
// on its shape.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "graph/tf_messages.h"

namespace tfreplay {

bool HasStandIn(std::string_view op);

// Returns the seed for a random node, or nothing to leave it as it is.
using ChooseSeed =
    std::function<std::optional<int32_t>(std::string_view function, const tf::NodeDef&)>;

// Rewrites the nodes of a serialised GraphDef, and those of its functions.
void GiveSameDraws(std::string& graph, const ChooseSeed& choose);

}  // namespace tfreplay
