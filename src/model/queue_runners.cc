#include "model/queue_runners.h"

#include <algorithm>
#include <set>
#include <span>
#include "graph/tensor_name.h"
#include "proto/model.pb.h"

namespace tfreplay {
namespace {

std::vector<QueueRunner> AllQueueRunners(const tf::MetaGraphDef& meta_graph) {
  std::vector<QueueRunner> runners;
  const auto collection = meta_graph.collection_def().find("queue_runners");
  if (collection == meta_graph.collection_def().end()) return runners;
  for (const std::string& bytes : collection->second.bytes_list().value()) {
    tf::QueueRunnerDef from;
    if (!from.ParseFromString(bytes)) continue;
    QueueRunner& runner = runners.emplace_back(
        QueueRunner{from.queue_name(),
                    {from.enqueue_op_name().begin(), from.enqueue_op_name().end()},
                    from.close_op_name(),
                    from.cancel_op_name()});
    if (from.queue_closed_exception_types_size() > 0) runner.closed_codes.clear();
    for (const int code : from.queue_closed_exception_types())
      runner.closed_codes.push_back(static_cast<Code>(code));
  }
  return runners;
}

}  // namespace

std::vector<QueueRunner> NeededQueueRunners(const tf::MetaGraphDef& meta_graph, const Graph& graph,
                                            Signature call) {
  std::vector<QueueRunner> waiting = AllQueueRunners(meta_graph);
  std::vector<QueueRunner> needed;
  while (!waiting.empty()) {
    std::set<std::string_view> nodes;
    for (const Subgraph::Node& node : Prune(graph, call).nodes)
      nodes.insert(node.definition->name());
    const auto first_found =
        std::stable_partition(waiting.begin(), waiting.end(), [&](const QueueRunner& runner) {
          return !nodes.contains(TensorName::Parse(runner.queue).node);
        });
    const std::span found(first_found, waiting.end());
    if (found.empty()) break;
    call = {};
    for (QueueRunner& runner : found) {
      call.targets.insert(call.targets.end(), runner.enqueue_ops.begin(), runner.enqueue_ops.end());
      needed.push_back(std::move(runner));
    }
    waiting.erase(first_found, waiting.end());
  }
  return needed;
}

}  // namespace tfreplay
