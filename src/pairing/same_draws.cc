#include "pairing/same_draws.h"

#include "core/op_names.h"
#include "graph/op_table.h"
#include "proto/graph.pb.h"
#include "tensor/tensor_proto.h"

namespace tfreplay {
namespace {

using NodeList = google::protobuf::RepeatedPtrField<tf::NodeDef>;

const char* StandInFor(std::string_view op) {
  if (IsOneOf(op, {"RandomUniform", "StatelessRandomUniform"})) return "StatelessRandomUniform";
  if (IsOneOf(op, {"RandomStandardNormal", "StatelessRandomNormal"}))
    return "StatelessRandomNormal";
  if (IsOneOf(op, {"TruncatedNormal", "StatelessTruncatedNormal"}))
    return "StatelessTruncatedNormal";
  if (IsOneOf(op, {"RandomUniformInt", "StatelessRandomUniformInt"}))
    return "StatelessRandomUniformInt";
  return nullptr;
}

tf::NodeDef SeedNode(const std::string& name, int32_t seed) {
  tf::NodeDef node;
  node.set_name(name);
  node.set_op("Const");
  (*node.mutable_attr())["dtype"].set_type(tf::DT_INT32);
  FillProto(Tensor::FromValues<int32_t>(DType::kInt32, {2}, {seed, 1}),
            *(*node.mutable_attr())["value"].mutable_tensor());
  return node;
}

// Each of these ops takes its shape first. Those for integers take their bounds last.
void Replace(tf::NodeDef& node, const std::string& seed) {
  std::vector<std::string> inputs(node.input().begin(), node.input().end());
  const auto controls =
      std::ranges::find_if(inputs, [](const std::string& one) { return one.starts_with('^'); });
  const bool has_bounds = IsOneOf(node.op(), {"RandomUniformInt", "StatelessRandomUniformInt"});
  inputs.insert(inputs.erase(inputs.begin() + 1, controls - (has_bounds ? 2 : 0)), seed);
  node.mutable_input()->Assign(inputs.begin(), inputs.end());

  auto& attrs = *node.mutable_attr();
  for (const auto& [from, to] : {std::pair("Tshape", "T"), std::pair("Tout", "dtype")}) {
    if (const tf::AttrValue* value = FindAttr(node, from)) attrs[to] = tf::AttrValue(*value);
  }
  for (const char* name : {"Tshape", "Tout", "seed", "seed2"}) attrs.erase(name);
  attrs["Tseed"].set_type(tf::DT_INT32);
  node.set_op(StandInFor(node.op()));
}

// The eager ops of a stretch run in the order of the list, so each seed goes before its op.
void ReplaceAll(NodeList& nodes, std::string_view function, const ChooseSeed& choose) {
  NodeList rewritten;
  for (tf::NodeDef& node : nodes) {
    const int fewest_inputs = node.op().find("Int") != std::string::npos ? 3 : 1;
    const bool can_replace = HasStandIn(node.op()) && node.input_size() >= fewest_inputs &&
                             !node.input(fewest_inputs - 1).starts_with('^');
    if (const auto seed = can_replace ? choose(function, node) : std::nullopt) {
      const std::string name = node.name() + "/tfreplay_seed";
      *rewritten.Add() = SeedNode(name, *seed);
      Replace(node, function.empty() ? name : name + ":output:0");
    }
    *rewritten.Add() = std::move(node);
  }
  nodes.Swap(&rewritten);
}

}  // namespace

bool HasStandIn(std::string_view op) { return StandInFor(op) != nullptr; }

void GiveSameDraws(std::string& graph, const ChooseSeed& choose) {
  tf::GraphDef parsed;
  if ((graph.find("Random") == std::string::npos &&
       graph.find("TruncatedNormal") == std::string::npos) ||
      !parsed.ParseFromString(graph))
    return;
  ReplaceAll(*parsed.mutable_node(), "", choose);
  for (int i = 0; i < parsed.library().function_size(); ++i) {
    tf::FunctionDef& function = *parsed.mutable_library()->mutable_function(i);
    ReplaceAll(*function.mutable_node_def(), function.signature().name(), choose);
  }
  graph = parsed.SerializeAsString();
}

}  // namespace tfreplay
