// Identifies a ClusterItem, so that a Cluster can keep its session when it gets the same item
// again.
#pragma once

#include <vector>
#include "format/block.h"
#include "tfreplay/cluster.h"

namespace tfreplay {

// Equal for items that can share a session, however their graphs were serialised.
std::vector<ContentHash> IdentityOf(const ClusterItem& item);

}  // namespace tfreplay
