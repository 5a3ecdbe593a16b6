// Takes the tf.data service out of a graph, so that a pipeline can be built with no network.
#pragma once

#include "graph/op_table.h"

namespace tfreplay {

// Turns each node that reads from the service into a call of a function, which is added to the
// graph's library. That gives an empty dataset of the same type, so the recorded elements must
// stand in for it. Returns whether there was such a node.
bool LeaveOutDataService(tf::GraphDef& graph, const OpTable& ops);

}  // namespace tfreplay
