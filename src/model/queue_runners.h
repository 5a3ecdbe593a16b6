#pragma once

#include <vector>
#include "graph/graph.h"
#include "tfreplay/queue_runner.h"

namespace tfreplay {

namespace tf {
class MetaGraphDef;
}

// Those of a MetaGraph's queue runners that fill the queues which a call takes from, directly or
// through other queues.
std::vector<QueueRunner> NeededQueueRunners(const tf::MetaGraphDef& meta_graph, const Graph& graph,
                                            Signature call);

}  // namespace tfreplay
