#include "explain/compiled_fragment.h"

#include <fmt/core.h>

#include "graph/new_nodes.h"
#include "graph/tensor_name.h"

namespace tfreplay {
namespace {

constexpr const char* kCompiledName = "tfreplay_compiled";

// A function names a tensor "node:argument:index".
std::string NameInFunction(const tf::NodeDef& node, int slot, const CallGraph& call) {
  std::string name;
  const tf::OpDef* op = call.FindOp(node.op());
  for (int i = 0; op != nullptr && i < op->output_arg_size(); ++i) {
    const std::string& argument = op->output_arg(i).name();
    if (const int first = FirstSlotOf(node, *op, argument); first <= slot)
      name = fmt::format("{}:{}:{}", node.name(), argument, slot - first);
  }
  return name;
}

// Grappler never sees the body of a function that eager code compiles. A Session would optimise it,
// unless the function has a type parameter and may not be specialised.
void HideFromGrappler(tf::FunctionDef& function, tf::NodeDef& caller) {
  tf::OpDef& signature = *function.mutable_signature();
  if (signature.output_arg().empty()) return;
  tf::OpDef::ArgDef& output = *signature.mutable_output_arg(0);
  (*(*caller.mutable_attr())["f"].mutable_func()->mutable_attr())["T"].set_type(output.type());
  output.clear_type();
  output.set_type_attr("T");
  tf::OpDef::AttrDef& parameter = *signature.add_attr();
  parameter.set_name("T");
  parameter.set_type("type");
  (*function.mutable_attr())["_nospecialize"].set_b(true);
}

}  // namespace

void Compile(Fragment& fragment, const CallGraph& call) {
  tf::GraphDef plain;
  plain.mutable_node()->Swap(fragment.graph.mutable_node());
  tf::FunctionDef& function = *fragment.graph.mutable_library()->add_function();
  tf::OpDef& signature = *function.mutable_signature();
  signature.set_name(kCompiledName);
  signature.set_is_stateful(true);
  tf::NodeDef& caller = AddNode(fragment.graph, kCompiledName, "StatefulPartitionedCall", {});
  (*caller.mutable_attr())["f"].mutable_func()->set_name(kCompiledName);
  (*caller.mutable_attr())["_XlaMustCompile"].set_b(true);
  for (const char* list : {"Tin", "Tout"}) (*caller.mutable_attr())[list].mutable_list();
  for (const char* mark : {"_XlaMustCompile", "_noinline"})
    (*function.mutable_attr())[mark].set_b(true);

  std::map<std::string, const tf::NodeDef*, std::less<>> nodes;
  for (const tf::NodeDef& node : plain.node()) nodes[node.name()] = &node;
  std::map<const tf::NodeDef*, std::string> arguments;
  const auto renamed = [&](const std::string& input) {
    if (input.starts_with('^')) return input;
    const TensorName tensor = TensorName::Parse(input);
    const tf::NodeDef* source = nodes.find(tensor.node)->second;
    return arguments.contains(source) ? arguments[source]
                                      : NameInFunction(*source, tensor.slot, call);
  };

  for (const tf::NodeDef& node : plain.node()) {
    const bool is_variable = node.op() == "VarHandleOp";
    if (is_variable || node.op() == "Placeholder") {
      tf::OpDef::ArgDef& argument = *signature.add_input_arg();
      argument.set_name(arguments[&node] = fmt::format("tfreplay_input_{}", arguments.size()));
      argument.set_type(is_variable ? static_cast<tf::DataType>(DType::kResource)
                                    : node.attr().at("dtype").type());
      (*caller.mutable_attr())["Tin"].mutable_list()->add_type(argument.type());
      caller.add_input(node.name());
      *fragment.graph.add_node() = node;
    } else if (std::ranges::count(fragment.run.fetch_names, node.name() + ":0") > 0) {
      const int slot = signature.output_arg_size();
      tf::OpDef::ArgDef& output = *signature.add_output_arg();
      output.set_name(fmt::format("tfreplay_output_{}", slot));
      output.set_type(node.attr().at("T").type());
      (*caller.mutable_attr())["Tout"].mutable_list()->add_type(output.type());
      (*function.mutable_ret())[output.name()] = renamed(node.input(0));
      (*fragment.graph.add_node() = node).set_input(0, fmt::format("{}:{}", kCompiledName, slot));
    } else {
      tf::NodeDef& inner = *function.add_node_def() = node;
      inner.clear_device();
      for (std::string& input : *inner.mutable_input()) input = renamed(input);
    }
  }
  for (const std::string& target : fragment.run.targets) {
    signature.add_control_output(target);
    (*function.mutable_control_ret())[target] = target;
  }
  if (!fragment.run.targets.empty()) fragment.run.targets = {kCompiledName};
  if (RunsEagerly(call.call().begin.request.kind)) HideFromGrappler(function, caller);
}

}  // namespace tfreplay
