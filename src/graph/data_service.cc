#include "graph/data_service.h"

#include <fmt/core.h>

#include <map>

#include "core/op_names.h"
#include "graph/new_nodes.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

constexpr const char* kNoElementsFunction = "__tfreplay_no_elements";

// It returns the node "dataset", as `handle`, which is the name that every stage's output has.
tf::FunctionDef DatasetFunction(const std::string& name, tf::GraphDef body) {
  tf::FunctionDef function;
  function.mutable_signature()->set_name(name);
  tf::OpDef::ArgDef& output = *function.mutable_signature()->add_output_arg();
  output.set_name("handle");
  output.set_type(static_cast<tf::DataType>(DType::kVariant));
  function.mutable_node_def()->Swap(body.mutable_node());
  (*function.mutable_ret())["handle"] = "dataset:handle:0";
  return function;
}

void AddEmptyRange(tf::GraphDef& body, const std::string& name) {
  for (const int number : {0, 1}) {
    tf::NodeDef& constant =
        AddNode(body, fmt::format("is_{}", number), "Const", {{"dtype", DType::kInt64}});
    tf::TensorProto& value = *(*constant.mutable_attr())["value"].mutable_tensor();
    value.set_dtype(static_cast<tf::DataType>(DType::kInt64));
    value.add_int64_val(number);
  }
  auto& attrs =
      *AddNode(body, name, "RangeDataset", {}, {"is_0:output:0", "is_0:output:0", "is_1:output:0"})
           .mutable_attr();
  attrs["output_types"].mutable_list()->add_type(static_cast<tf::DataType>(DType::kInt64));
  attrs["output_shapes"].mutable_list()->add_shape();
}

tf::FunctionDef NoElements() {
  tf::GraphDef body;
  AddEmptyRange(body, "dataset");
  tf::FunctionDef function = DatasetFunction(kNoElementsFunction, std::move(body));
  tf::OpDef::ArgDef& input = *function.mutable_signature()->add_input_arg();
  input.set_name("element");
  input.set_type(static_cast<tf::DataType>(DType::kInt64));
  return function;
}

// A flat_map has whatever type its attrs say, and never calls its function on an empty range.
tf::FunctionDef StandInFor(const tf::NodeDef& node, const tf::OpDef& op) {
  tf::GraphDef body;
  AddEmptyRange(body, "nothing");
  auto& attrs =
      *AddNode(body, "dataset", "FlatMapDataset", {}, {"nothing:handle:0"}).mutable_attr();
  attrs["f"].mutable_func()->set_name(kNoElementsFunction);
  attrs["Targuments"].mutable_list();
  std::string type = node.op();
  for (const char* name : {"output_types", "output_shapes"}) {
    if (const tf::AttrValue* value = FindAttr(node, name))
      type += (attrs[name] = *value).SerializeAsString();
  }
  tf::FunctionDef function = DatasetFunction(
      fmt::format("__tfreplay_no_service_{:x}", std::hash<std::string>()(type)), std::move(body));
  *function.mutable_signature()->mutable_input_arg() = op.input_arg();
  return function;
}

}  // namespace

bool LeaveOutDataService(tf::GraphDef& graph, const OpTable& ops) {
  std::map<std::string, tf::FunctionDef> added;
  ForEachNode(graph, [&](tf::NodeDef& node) {
    const tf::OpDef* op = ReadsDataService(node.op()) ? ops.Find(node.op()) : nullptr;
    if (op == nullptr) return;
    tf::FunctionDef function = StandInFor(node, *op);
    node.set_op(function.signature().name());
    node.clear_attr();
    added[node.op()] = std::move(function);
  });
  if (added.empty()) return false;
  *graph.mutable_library()->add_function() = NoElements();
  for (auto& [name, function] : added)
    *graph.mutable_library()->add_function() = std::move(function);
  return true;
}

}  // namespace tfreplay
