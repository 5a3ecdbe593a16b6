#include "watch/origins.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>
#include "core/op_names.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

// A graph writes "node:1", and a function "node:output:1".
std::string_view NodeOf(std::string_view input) { return input.substr(0, input.find(':')); }

}  // namespace

Origins::Origins(const Graph& graph, const std::vector<const tf::NodeDef*>& nodes) {
  std::deque<const tf::NodeDef*> waiting(nodes.begin(), nodes.end());
  std::set<const tf::FunctionDef*> seen;
  for (; !waiting.empty(); waiting.pop_front()) {
    Add(*waiting.front());
    for (const tf::FunctionDef* function : Callees(graph, *waiting.front())) {
      if (!seen.insert(function).second) continue;
      for (const tf::NodeDef& node : function->node_def()) waiting.push_back(&node);
    }
  }
}

void Origins::Add(const tf::NodeDef& node) {
  const auto [entry, is_new] = nodes_.try_emplace(node.name(), Node{node.op()});
  for (const std::string& input : node.input()) {
    if (is_new && !input.starts_with('^')) entry->second.inputs.emplace_back(NodeOf(input));
  }
}

Origins::Nodes::iterator Origins::Find(std::string_view kernel) {
  // Inlining also adds this to a node that has the name of one of the function's outputs.
  constexpr std::string_view kClash = "_0";
  while (true) {
    auto found = nodes_.find(kernel);
    if (found == nodes_.end() && kernel.ends_with(kClash))
      found = nodes_.find(kernel.substr(0, kernel.size() - kClash.size()));
    const size_t slash = kernel.find('/');
    if (found != nodes_.end() || slash == std::string_view::npos) return found;
    kernel.remove_prefix(slash + 1);
  }
}

// Returns whether the kernel has that node's value at hand, as an input or by working it out.
bool Origins::Covers(const std::string& name, Region& region, int depth) {
  constexpr int kDeepest = 2000;
  const auto node = nodes_.find(name);
  if (node == nodes_.end()) return region.has_unknown_input;
  if (region.inputs.contains(name)) return true;
  const std::string& op = node->second.op;
  const std::vector<std::string>& inputs = node->second.inputs;
  const bool is_explained = node->second.is_explained;
  if (is_explained || depth > kDeepest || OnlyReads(op) || (inputs.empty() && op != "Const"))
    return op == "Const";
  const auto [entry, is_new] = region.is_covered.try_emplace(node->first, false);
  if (is_new)
    entry->second = std::ranges::all_of(
        inputs, [&](const std::string& input) { return Covers(input, region, depth + 1); });
  return entry->second;
}

Origins::Origin Origins::Explain(const tf::NodeDef& kernel) {
  Region region;
  for (const std::string& input : kernel.input()) {
    if (input.starts_with('^')) continue;
    const auto source = Find(NodeOf(input));
    if (source != nodes_.end()) region.inputs.insert(source->first);
    region.has_unknown_input |= source == nodes_.end();
  }
  const auto own = Find(kernel.name());
  if (own == nodes_.end()) return {};
  own->second.is_explained = true;
  Origin origin{WrittenNode{own->first, own->second.op}};
  // A branch that has not run so far may still do so.
  if (IsOneOf(kernel.op(), {"Merge", "RefMerge"})) return origin;
  for (const std::string& input : own->second.inputs) Covers(input, region, 0);

  for (std::vector waiting = {own}; !waiting.empty();) {
    const Node& node = waiting.back()->second;
    waiting.pop_back();
    for (const std::string& input : node.inputs) {
      const auto source = nodes_.find(input);
      if (source == nodes_.end() || !std::exchange(region.is_covered[source->first], false))
        continue;
      origin.covered.push_back({source->first, source->second.op});
      waiting.push_back(source);
    }
  }
  return origin;
}

std::vector<WrittenNode> Origins::Unexplained() const {
  std::vector<WrittenNode> nodes;
  for (const auto& [name, node] : nodes_) {
    if (!node.is_explained) nodes.push_back({name, node.op});
  }
  return nodes;
}

}  // namespace tfreplay
