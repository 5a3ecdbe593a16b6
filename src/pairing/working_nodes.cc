#include "pairing/working_nodes.h"

#include "core/op_names.h"
#include "pairing/op_classes.h"
#include "proto/graph.pb.h"
#include "tensor/elements.h"
#include "tensor/tensor_proto.h"

namespace tfreplay {
namespace {

bool PassesValueOn(const tf::NodeDef& node) {
  if (IsOneOf(node.op(), {"Identity", "ReadVariableOp", "StopGradient", "EnsureShape",
                          "OptionalGetValue", "OptionalFromValue"}))
    return true;
  const tf::AttrValue* from = FindAttr(node, "SrcT");
  const tf::AttrValue* to = FindAttr(node, "DstT");
  return node.op() == "Cast" && from != nullptr && to != nullptr && from->type() == to->type();
}

bool ReducesRows(const FlatGraph& graph, const FlatGraph::Node& node) {
  const tf::NodeDef& definition = *node.definition;
  if (const tf::AttrValue* trains = FindAttr(definition, "is_training")) return trains->b();
  if (!IsOneOf(definition.op(), {"Mean", "Sum", "Max", "Min", "Prod", "Cumsum", "Cumprod"}) ||
      node.inputs.size() != 2)
    return false;
  const int axes = SourceOfInput(graph, node.inputs[1]);
  if (axes == FlatGraph::kNone || graph.nodes[axes].kind != FlatGraph::Kind::kOp) return false;
  // To reduce all axes of a tensor of unknown rank, TensorFlow counts them from 0.
  const tf::AttrValue* value = FindAttr(*graph.nodes[axes].definition, "value");
  if (value == nullptr) return graph.nodes[axes].definition->op() == "Range";
  tf::TensorProto proto = value->tensor();
  const Tensor list = TakeConstant(proto);
  for (int64_t i = 0; DTypeSize(list.dtype()) > 0 && i < list.element_count(); ++i) {
    if (PartAt(list, i) == 0) return true;
  }
  return false;
}

// Whether each node depends on a feed or an iterator. `with_variables` counts resources as feeds.
std::vector<bool> FindFed(const FlatGraph& graph, const std::vector<int>& order,
                          bool with_variables) {
  std::vector<bool> is_fed(graph.nodes.size());
  for (const int index : order) {
    const FlatGraph::Node& node = graph.nodes[index];
    const std::string_view op =
        node.kind == FlatGraph::Kind::kOp ? std::string_view(node.definition->op()) : "";
    if (UsesOnlyShapes(op) || (op == "ReadVariableOp" && !with_variables)) continue;
    is_fed[index] = node.kind == FlatGraph::Kind::kFeed || BringsData(op) ||
                    std::ranges::any_of(node.inputs, [&](FlatGraph::Edge input) {
                      const int source = graph.Follow(input).node;
                      return source != FlatGraph::kNone && is_fed[source];
                    });
  }
  return is_fed;
}

}  // namespace

bool IsConstantNode(const FlatGraph& graph, int node) {
  return node != FlatGraph::kNone && graph.nodes[node].kind == FlatGraph::Kind::kOp &&
         graph.nodes[node].definition->op() == "Const";
}

int SourceOfInput(const FlatGraph& graph, FlatGraph::Edge input) {
  int node = graph.Follow(input).node;
  for (size_t steps = 0; node != FlatGraph::kNone && steps < graph.nodes.size(); ++steps) {
    const FlatGraph::Node& own = graph.nodes[node];
    if (own.kind != FlatGraph::Kind::kOp || own.inputs.empty()) break;
    const int before = graph.Follow(own.inputs.front()).node;
    if (!PassesValueOn(*own.definition) &&
        !(own.definition->op() == "Cast" && IsConstantNode(graph, before)))
      break;
    node = before;
  }
  return node;
}

std::vector<int> WorkingNodes(const FlatGraph& graph) {
  std::vector<int> nodes = InputsFirst(graph);
  const std::vector<bool> is_fed = FindFed(graph, nodes, true);
  std::erase_if(nodes, [&](int index) {
    const FlatGraph::Node& node = graph.nodes[index];
    return node.kind != FlatGraph::Kind::kOp || !is_fed[index] || PassesValueOn(*node.definition) ||
           BringsData(node.definition->op()) ||
           IsOneOf(node.definition->op(), {"NoOp", "Assert", "OptionalHasValue"});
  });
  return nodes;
}

const FlatGraph::Node* FirstToMixRows(const FlatGraph& graph) {
  const std::vector<int> order = InputsFirst(graph);
  const std::vector<bool> is_fed = FindFed(graph, order, false);
  for (const int index : order) {
    const FlatGraph::Node& node = graph.nodes[index];
    if (node.kind == FlatGraph::Kind::kOp && is_fed[index] && ReducesRows(graph, node))
      return &node;
  }
  return nullptr;
}

}  // namespace tfreplay
