#include "graph/new_nodes.h"

#include "proto/graph.pb.h"

namespace tfreplay {

tf::NodeDef& AddNode(tf::GraphDef& graph, const std::string& name, const std::string& op,
                     TypeAttrs types, std::initializer_list<std::string> inputs) {
  tf::NodeDef& node = *graph.add_node();
  node.set_name(name);
  node.set_op(op);
  for (const auto& [attr, dtype] : types)
    (*node.mutable_attr())[attr].set_type(static_cast<tf::DataType>(dtype));
  for (const std::string& input : inputs) node.add_input(input);
  return node;
}

Request OpOnHandle(const std::string& op, TypeAttrs types, HandleId handle) {
  tf::GraphDef graph;
  AddNode(graph, op, op, types);
  return {.kind = CallKind::kExecute,
          .graph = graph.SerializeAsString(),
          .targets = {op},
          .feeds = {Tensor::Opaque(DType::kResource, {})},
          .feed_handles = {handle}};
}

tf::NodeDef& AddAssignment(tf::GraphDef& graph, const std::string& name,
                           const VariableNode& variable, const std::string& value) {
  if (variable.is_resource)
    return AddNode(graph, name, "AssignVariableOp", {{"dtype", variable.dtype}},
                   {variable.name, value});
  tf::NodeDef& node =
      AddNode(graph, name, "Assign", {{"T", variable.dtype}}, {variable.name, value});
  (*node.mutable_attr())["validate_shape"].set_b(false);
  return node;
}

tf::NodeDef& AddRead(tf::GraphDef& graph, const std::string& name, const VariableNode& variable) {
  return AddNode(graph, name, variable.is_resource ? "ReadVariableOp" : "Identity",
                 {{variable.is_resource ? "dtype" : "T", variable.dtype}}, {variable.name});
}

}  // namespace tfreplay
