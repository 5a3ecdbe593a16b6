#include "measure/cost_graph.h"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include "proto/run_metadata.pb.h"
#include "tfreplay/tensor.h"

namespace tfreplay {
namespace {

using Node = tf::CostGraphDef::Node;

constexpr int kMostOutputs = 1 << 20;

Node::OutputInfo& OutputOf(Node& node, int slot) {
  while (node.output_info_size() <= slot) node.add_output_info()->set_alias_input_port(-1);
  return *node.mutable_output_info(slot);
}

void AddMemory(const OpRun& op, Node& node) {
  tf::NodeExecStats stats;
  tf::MemoryStats memory;
  if (!stats.ParseFromArray(op.details.data(), static_cast<int>(op.details.size())) ||
      !memory.ParseFromString(stats.memory_stats()))
    return;
  node.set_temporary_memory_size(std::max(node.temporary_memory_size(), memory.temp_memory_size()));
  node.set_persistent_memory_size(
      std::max(node.persistent_memory_size(), memory.persistent_memory_size()));
  for (const std::string& bytes : stats.output()) {
    tf::NodeOutput output;
    if (!output.ParseFromString(bytes) || output.slot() < 0 || output.slot() > kMostOutputs)
      continue;
    const tf::TensorDescription& tensor = output.tensor_description();
    Node::OutputInfo& info = OutputOf(node, output.slot());
    // A fed tensor, or a slice of another, has no allocation of its own.
    int64_t size = static_cast<int64_t>(DTypeSize(static_cast<DType>(tensor.dtype())));
    for (const auto& dimension : tensor.shape().dim()) size *= dimension.size();
    if (size == 0) size = tensor.allocation_description().requested_bytes();
    if (size < info.size()) continue;
    info.set_size(size);
    info.set_dtype(tensor.dtype());
    *info.mutable_shape() = tensor.shape();
  }
}

class Builder {
 public:
  enum class Time { kKeep, kDrop };

  void Add(std::string_view run_metadata, Time time) {
    const StepTrace& trace =
        traces_.emplace_back(StepTrace::Parse(run_metadata, StepTrace::Keep::kDetails));
    const int first_own = graph_.node_size();
    for (const OpRun& op : trace.ops()) {
      if (!trace.IsOfExecutor(op)) continue;
      Node& node = NodeNamed(op.node, trace.devices()[op.device]);
      if (node.id() < first_own) continue;
      if (static_cast<size_t>(node.id()) == costs_.size()) costs_.push_back({&op});
      if (time == Time::kKeep) costs_[node.id()].total_ns += op.duration_ns;
      AddMemory(op, node);
    }
  }

  std::string Finish() {
    for (int id = 0; const Cost& cost : costs_) {
      Node& node = *graph_.mutable_node(id++);
      node.set_compute_cost((cost.total_ns + 999) / 1000);
      for (const TensorName& input : cost.first_run->Inputs()) Connect(input, node);
    }
    return graph_.SerializeAsString();
  }

 private:
  struct Cost {
    const OpRun* first_run;
    int64_t total_ns = 0;
  };

  Node& NodeNamed(std::string_view name, const std::string& device) {
    const auto [entry, is_new] = ids_.try_emplace(name, graph_.node_size());
    if (is_new) {
      Node& node = *graph_.add_node();
      node.set_name(std::string(name));
      node.set_device(device);
      node.set_id(entry->second);
    }
    return *graph_.mutable_node(entry->second);
  }

  void Connect(const TensorName& input, Node& node) {
    Node& source = NodeNamed(input.node, node.device());
    if (input.slot < 0 || input.slot > kMostOutputs) return node.add_control_input(source.id());
    OutputOf(source, input.slot);
    Node::InputInfo& edge = *node.add_input_info();
    edge.set_preceding_node(source.id());
    edge.set_preceding_port(input.slot);
  }

  std::deque<StepTrace> traces_;
  tf::CostGraphDef graph_;
  std::unordered_map<std::string_view, int> ids_;
  std::vector<Cost> costs_;  // By id.
};

}  // namespace

std::string MergedCostGraph(const CostSources& sources) {
  Builder builder;
  for (const std::string_view run : sources.timed) builder.Add(run, Builder::Time::kKeep);
  for (const std::string_view run : sources.init) builder.Add(run, Builder::Time::kDrop);
  return builder.Finish();
}

}  // namespace tfreplay
