// Finds the queue runners that a call on a TensorFlow 1 model needs.
#pragma once

#include <vector>
#include "graph/graph.h"
#include "tfreplay/queue_runner.h"

namespace tfreplay {

namespace tf {
class MetaGraphDef;
}

// Returns the MetaGraph's runners that fill the queues from which `call` dequeues, directly or
// through other queues.
std::vector<QueueRunner> NeededQueueRunners(const tf::MetaGraphDef& meta_graph, const Graph& graph,
                                            Signature call);

}  // namespace tfreplay
