// The part of RoleFinder that tells which of a function's resources it writes, and with what.
#include <algorithm>

#include "core/op_names.h"
#include "graph/call_depth.h"
#include "graph/op_roles.h"
#include "graph/tensor_name.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

// How many of a node's inputs come before its callee's arguments. Nothing if they do not line up.
std::optional<int> ArgumentOffset(const Graph& graph, const tf::NodeDef& node,
                                  const tf::FunctionDef& callee) {
  const std::string& op = node.op();
  if (graph.FindFunction(op) != nullptr ||
      IsOneOf(op, {"PartitionedCall", "StatefulPartitionedCall", "While", "StatelessWhile"}))
    return 0;
  if (IsOneOf(op, {"If", "StatelessIf", "Case", "StatelessCase"})) return 1;
  // These take a dataset and then what their function captures, which it takes after an element.
  const tf::AttrValue* captured = FindAttr(node, "Targuments");
  if (captured != nullptr &&
      IsOneOf(op, {"MapDataset", "ParallelMapDataset", "FilterDataset", "FlatMapDataset",
                   "InterleaveDataset", "ParallelInterleaveDataset"}))
    return 1 - (callee.signature().input_arg_size() - captured->list().type_size());
  return std::nullopt;
}

// Traces a tensor in a function's body back to the resource arguments that it may be.
class Origins {
 public:
  Origins(const RoleFinder& roles, const tf::FunctionDef& function) : roles_(roles) {
    for (int i = 0; const auto& argument : function.signature().input_arg()) {
      if (argument.type() == tf::DT_RESOURCE) arguments_[argument.name()] = i;
      ++i;
    }
    for (const tf::NodeDef& node : function.node_def()) nodes_[node.name()] = &node;
  }

  [[nodiscard]] std::set<int> Of(std::string_view tensor) const {
    std::set<int> found;
    std::set<std::string_view> visited;
    for (std::vector<std::string_view> open = {tensor}; !open.empty();) {
      const std::string_view name = open.back();
      open.pop_back();
      if (const auto argument = arguments_.find(name); argument != arguments_.end())
        found.insert(argument->second);
      const auto node = nodes_.find(ProducerName(name));
      if (node != nodes_.end() && visited.insert(name).second)
        AddSources(*node->second, name, open);
    }
    return found;
  }

 private:
  void AddSources(const tf::NodeDef& node, std::string_view output,
                  std::vector<std::string_view>& open) const {
    const tf::OpDef* op = roles_.DefinitionOf(node);
    if (op == nullptr) return;
    const std::vector<Port> ports = OutputPorts(node, *op);
    if (std::ranges::none_of(ports, &Port::is_handle)) return;
    // Where all outputs are one list, the name tells which this is.
    const auto index = op->output_arg_size() == 1
                           ? static_cast<size_t>(TensorName::Parse(output).slot)
                           : ports.size();
    if (index < ports.size() && !ports[index].is_handle()) return;
    if (IsOneOf(node.op(), {"While", "IdentityN"}) &&
        index < static_cast<size_t>(node.input_size())) {
      open.emplace_back(node.input(static_cast<int>(index)));
    } else {
      open.insert(open.end(), node.input().begin(), node.input().end());
    }
  }

  const RoleFinder& roles_;
  std::unordered_map<std::string_view, int> arguments_;
  std::unordered_map<std::string_view, const tf::NodeDef*> nodes_;
};

}  // namespace

bool RoleFinder::Writes(const tf::NodeDef& node, int input) { return Writes(node, input, 0); }

bool RoleFinder::Writes(const tf::NodeDef& node, int input, int depth) {
  const auto callees = Callees(graph_, node);
  if (callees.empty()) return !OnlyForwards(node.op()) && !OnlyReads(node.op());
  return std::ranges::any_of(callees, [&](const tf::FunctionDef* callee) {
    const std::set<int>& written = WrittenArguments(*callee, depth + 1);
    const std::optional<int> offset = ArgumentOffset(graph_, node, *callee);
    return offset ? written.contains(input - *offset) : !written.empty();
  });
}

bool RoleFinder::OnlyRestores(const tf::NodeDef& node) {
  const auto callees = Callees(graph_, node);
  if (!node.op().ends_with("PartitionedCall") || callees.size() != 1) return false;
  const auto& body = callees.front()->node_def();
  std::set<std::string_view> restores;
  for (const tf::NodeDef& inner : body) {
    if (inner.op() == "RestoreV2") restores.insert(inner.name());
  }
  if (restores.empty()) return false;
  std::set<std::string_view> restored = restores;
  for (const tf::NodeDef& inner : body) {
    if (inner.op() == "Identity" && inner.input_size() > 0 &&
        restores.contains(ProducerName(inner.input(0))))
      restored.insert(inner.name());
  }
  return std::ranges::all_of(body, [&](const tf::NodeDef& inner) {
    return !Of(inner).changes_handles || (ReplacesValue(inner.op()) && inner.input_size() >= 2 &&
                                          restored.contains(ProducerName(inner.input(1))));
  });
}

const std::set<int>& RoleFinder::WrittenArguments(const tf::FunctionDef& function, int depth) {
  const auto [entry, is_new] = written_arguments_.try_emplace(&function);
  std::set<int>& known = entry->second;
  if (!is_new) return known;
  CheckDepthOfCalls(depth);
  // A recursive function finds this entry, and so may write whatever it passes to itself.
  for (int i = 0; i < function.signature().input_arg_size(); ++i) known.insert(i);
  std::set<int> written;
  const Origins origins(*this, function);
  for (const tf::NodeDef& node : function.node_def()) {
    const tf::OpDef* op = DefinitionOf(node);
    const std::vector<Port> ports = op != nullptr ? InputPorts(node, *op) : std::vector<Port>{};
    for (int i = 0; i < node.input_size(); ++i) {
      const bool may_be_resource =
          op == nullptr || (static_cast<size_t>(i) < ports.size() && ports[i].is_handle());
      if (may_be_resource && Writes(node, i, depth)) written.merge(origins.Of(node.input(i)));
    }
  }
  return known = std::move(written);
}

}  // namespace tfreplay
