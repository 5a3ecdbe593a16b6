#include "graph/graph.h"

#include <map>

#include "core/assertion.h"
#include "graph/op_table.h"
#include "graph/tensor_name.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

void DropLargeConstant(tf::NodeDef& node) {
  constexpr size_t kLarge = 1024;
  const auto value = node.mutable_attr()->find("value");
  if (value != node.mutable_attr()->end() &&
      value->second.tensor().tensor_content().size() > kLarge) {
    std::string().swap(*value->second.mutable_tensor()->mutable_tensor_content());
  }
}

class Pruner {
 public:
  Pruner(const Graph& graph, const Signature& signature) : graph_(graph) {
    for (size_t i = 0; i < signature.feeds.size(); ++i)
      feeds_[TensorName::Parse(signature.feeds[i])] = i;
    for (const auto& [from, to] : signature.connections)
      connections_[TensorName::Parse(to)] = TensorName::Parse(from);
    result_.feed_is_used.resize(signature.feeds.size());
    for (const std::string& fetch : signature.fetches) Visit(Producer(fetch));
    for (const std::string& target : signature.targets)
      Visit(graph.FindNode(TensorName::Parse(target).node));
    TFREPLAY_ASSERT(result_.nodes.size() == indices_.size());
    for (Subgraph::Node& node : result_.nodes) {
      for (const std::string& input : node.definition->input()) {
        (input.starts_with('^') ? node.controls : node.inputs).push_back(IndexOf(Producer(input)));
      }
    }
    for (const std::string& fetch : signature.fetches)
      result_.fetches.push_back(IndexOf(Producer(fetch)));
  }

  Subgraph Take() { return std::move(result_); }

 private:
  const tf::NodeDef* Producer(std::string_view input) {
    TensorName name = TensorName::Parse(input);
    if (const auto connected = connections_.find(name); connected != connections_.end())
      name = connected->second;
    if (const auto fed = feeds_.find(name); fed != feeds_.end()) {
      result_.feed_is_used[fed->second] = true;
      return nullptr;
    }
    return graph_.FindNode(name.node);
  }

  int IndexOf(const tf::NodeDef* node) const {
    return node != nullptr ? indices_.at(node) : Subgraph::kOutside;
  }

  // Depth first, with a stack of our own: graphs can be far deeper than the call stack.
  void Visit(const tf::NodeDef* root) {
    std::vector<std::pair<const tf::NodeDef*, int>> stack;
    const auto enter = [&](const tf::NodeDef* node) {
      if (node != nullptr && indices_.emplace(node, Subgraph::kOutside).second)
        stack.emplace_back(node, 0);
    };
    enter(root);
    while (!stack.empty()) {
      auto& [node, next_input] = stack.back();
      if (next_input < node->input_size()) {
        enter(Producer(node->input(next_input++)));
        continue;
      }
      indices_[node] = static_cast<int>(result_.nodes.size());
      result_.nodes.push_back({node, {}, {}});
      stack.pop_back();
    }
  }

  const Graph& graph_;
  std::map<TensorName, size_t> feeds_;
  std::map<TensorName, TensorName> connections_;
  std::unordered_map<const tf::NodeDef*, int> indices_;
  Subgraph result_;
};

}  // namespace

void Graph::Add(tf::GraphDef&& part, LargeConstants constants) {
  if (constants == LargeConstants::kDrop) ForEachNode(part, DropLargeConstant);
  if (part.has_versions()) versions_ = std::make_shared<tf::VersionDef>(part.versions());
  for (tf::NodeDef& node : *part.mutable_node()) {
    if (node_by_name_.contains(node.name())) continue;
    const tf::NodeDef& added = *nodes_.emplace_back(std::make_shared<tf::NodeDef>(std::move(node)));
    node_by_name_[added.name()] = &added;
  }
  for (tf::FunctionDef& function : *part.mutable_library()->mutable_function()) {
    std::string name = function.signature().name();
    functions_.try_emplace(std::move(name), std::make_shared<tf::FunctionDef>(std::move(function)));
  }
}

const tf::NodeDef* Graph::FindNode(std::string_view name) const {
  const auto found = node_by_name_.find(name);
  return found != node_by_name_.end() ? found->second : nullptr;
}

const tf::FunctionDef* Graph::FindFunction(std::string_view name) const {
  const auto found = functions_.find(name);
  return found != functions_.end() ? found->second.get() : nullptr;
}

const tf::VersionDef& Graph::versions() const {
  return versions_ ? *versions_ : tf::VersionDef::default_instance();
}

Subgraph Prune(const Graph& graph, const Signature& signature) {
  return Pruner(graph, signature).Take();
}

const tf::OpDef* FindDefinition(const Graph& graph, const OpTable& ops, const tf::NodeDef& node) {
  const tf::FunctionDef* function = graph.FindFunction(node.op());
  return function != nullptr ? &function->signature() : ops.Find(node.op());
}

std::vector<std::string_view> CalleeNames(const tf::NodeDef& node) {
  std::vector<std::string_view> names = {node.op()};
  for (const auto& [name, value] : node.attr()) {
    if (value.has_func()) names.emplace_back(value.func().name());
    for (const auto& function : value.list().func()) names.emplace_back(function.name());
  }
  return names;
}

std::vector<const tf::FunctionDef*> Callees(const Graph& graph, const tf::NodeDef& node) {
  std::vector<const tf::FunctionDef*> callees;
  for (const std::string_view name : CalleeNames(node)) {
    if (const tf::FunctionDef* function = graph.FindFunction(name)) callees.push_back(function);
  }
  return callees;
}

}  // namespace tfreplay
