#include "watch/kernel_graph.h"

#include <fmt/core.h>
#include <map>
#include <set>
#include "graph/tensor_name.h"

namespace tfreplay {
namespace {

void RestoreFeedName(std::string& name) {
  constexpr std::string_view kPrefix = "_arg_", kFirstSlot = "_0";
  const std::string_view node = TensorName::Parse(name).node;
  const std::string_view fed = node.substr(0, node.rfind('_'));
  if (!fed.starts_with(kPrefix) || !fed.ends_with(kFirstSlot) ||
      fed.size() <= kPrefix.size() + kFirstSlot.size())
    return;
  name.replace(
      node.data() - name.data(), node.size(),
      std::string(fed.substr(kPrefix.size(), fed.size() - kPrefix.size() - kFirstSlot.size())));
}

void AddDebugNodes(const WatchedKernel& kernel, DebugNodes kind, tf::GraphDef& graph) {
  for (uint32_t slot = 0; slot < kernel.outputs; ++slot) {
    tf::NodeDef& node = *graph.add_node();
    node.set_name(fmt::format("__dbg_{}:{}_0_DebugIdentity", kernel.node.name(), slot));
    node.set_op("DebugIdentity");
    node.add_input(fmt::format("{}:{}", kernel.node.name(), slot));
    (*node.mutable_attr())["gated_grpc"].set_b(kind == DebugNodes::kGated);
  }
}

// No-ops have no kernel that runs, and nor has a branch that was not taken.
void AddMissingInputs(std::set<std::string> names, tf::GraphDef& graph) {
  for (int i = 0, count = graph.node_size(); i < count; ++i) {
    for (const std::string& input : graph.node(i).input()) {
      const auto [name, is_new] = names.emplace(TensorName::Parse(input).node);
      if (!is_new) continue;
      tf::NodeDef& missing = *graph.add_node();
      missing.set_name(*name);
      missing.set_op("NoOp");
    }
  }
}

}  // namespace

void RestoreFeedNames(tf::NodeDef& node) {
  RestoreFeedName(*node.mutable_name());
  for (std::string& input : *node.mutable_input()) RestoreFeedName(input);
}

std::map<std::string, std::string> GraphsOf(
    const std::vector<std::shared_ptr<const WatchedKernel>>& kernels, DebugNodes debug_nodes) {
  std::map<std::string, std::pair<tf::GraphDef, std::set<std::string>>> by_device;
  for (const auto& kernel : kernels) {
    auto& [graph, names] = by_device[kernel->device];
    if (!names.insert(kernel->node.name()).second) continue;
    *graph.add_node() = kernel->node;
    if (kernel->is_chosen && debug_nodes != DebugNodes::kNone)
      AddDebugNodes(*kernel, debug_nodes, graph);
  }
  std::map<std::string, std::string> graphs;
  for (auto& [device, entry] : by_device) {
    AddMissingInputs(std::move(entry.second), entry.first);
    graphs[device] = entry.first.SerializeAsString();
  }
  return graphs;
}

}  // namespace tfreplay
