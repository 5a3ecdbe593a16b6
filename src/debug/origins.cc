#include "debug/origins.h"

#include <deque>
#include <set>
#include <utility>
#include "core/op_names.h"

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
  auto found = nodes_.find(kernel);
  for (size_t slash = 0;
       found == nodes_.end() && (slash = kernel.find('/')) != std::string_view::npos;) {
    kernel.remove_prefix(slash + 1);
    found = nodes_.find(kernel);
  }
  return found;
}

Origins::Origin Origins::Explain(const tf::NodeDef& kernel) {
  for (const std::string& input : kernel.input()) {
    if (const auto source = Find(NodeOf(input)); source != nodes_.end())
      source->second.is_explained = true;
  }
  const auto own = Find(kernel.name());
  if (own == nodes_.end()) return {};
  own->second.is_explained = true;
  Origin origin{WrittenNode{own->first, own->second.op}};
  // A branch that has not run so far may still do so.
  for (std::vector waiting = {own};
       !waiting.empty() && !IsOneOf(kernel.op(), {"Merge", "RefMerge"});) {
    const Node& node = waiting.back()->second;
    waiting.pop_back();
    for (const std::string& input : node.inputs) {
      const auto source = nodes_.find(input);
      if (source == nodes_.end() || std::exchange(source->second.is_explained, true)) continue;
      origin.covered.push_back({source->first, source->second.op});
      waiting.push_back(source);
    }
  }
  return origin;
}

}  // namespace tfreplay
