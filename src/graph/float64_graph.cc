#include "graph/float64_graph.h"

#include <set>

#include "core/op_names.h"
#include "graph/batch_norm_functions.h"
#include "graph/tensor_name.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

// The body of `for element in dataset` is the program's own step, though a dataset calls it.
Precision PrecisionForDatasets(const tf::FunctionDef& function) {
  return IsLoopBody(function.signature().name()) ? Precision::kFloat64 : Precision::kOwn;
}

bool ComputesFloats(const std::vector<const tf::FunctionDef*>& functions,
                    const Float64Rules& rules) {
  for (const tf::FunctionDef* function : functions) {
    for (tf::NodeDef node : function->node_def()) {
      if (rules.Calls(node) ||
          rules.Apply(node, Precision::kFloat64).arithmetic != NodeWidening::Arithmetic::kNone)
        return true;
    }
  }
  return false;
}

tf::FunctionDef Float64Copy(tf::FunctionDef function, const Float64Rules& rules) {
  function.mutable_signature()->mutable_name()->append(kFloat64Suffix);
  // Grappler swaps the functions that implement one API, so the copies need an API of their own.
  for (const char* link : {"api_implements", "forward_function_name", "backward_function_name"}) {
    if (const auto found = function.mutable_attr()->find(link); found != function.attr().end())
      found->second.mutable_s()->append(kFloat64Suffix);
  }
  WidenFunction(function, rules, {.signature = Precision::kFloat64, .body = Precision::kFloat64});
  return function;
}

void WidenLibrary(tf::FunctionDefLibrary& library, const Float64Rules& rules) {
  for (int i = 0, count = library.function_size(); i < count; ++i) {
    tf::FunctionDef& function = *library.mutable_function(i);
    *library.add_function() = Float64Copy(function, rules);
    WidenFunction(function, rules,
                  {.signature = Precision::kOwn, .body = PrecisionForDatasets(function)});
  }
  for (int i = 0, count = library.gradient_size(); i < count; ++i) {
    tf::GradientDef& copy = *library.add_gradient() = library.gradient(i);
    copy.mutable_function_name()->append(kFloat64Suffix);
    copy.mutable_gradient_func()->append(kFloat64Suffix);
  }
}

}  // namespace

void Float64Graph::Add(tf::GraphDef& part) {
  ExpandBatchNorms(part, ops_);
  original_.Add(tf::GraphDef(part));
  if (part.has_library()) WidenLibrary(*part.mutable_library(), rules_);
  WidenNodes(part, rules_, new_names_);
}

std::string Float64Graph::AddFunctionsFor(tf::GraphDef& ops) {
  ExpandBatchNorms(ops, ops_);
  if (!ops.has_library()) return "";
  tf::GraphDef functions;
  functions.set_allocated_library(ops.release_library());
  Add(functions);
  return functions.SerializeAsString();
}

DType Float64Graph::OriginalTypeOf(const std::string& tensor) const {
  const TensorName name = TensorName::Parse(tensor);
  return rules_.OutputType(original_.FindNode(name.node), name.slot);
}

Float64Use Float64Graph::UseBy(const Signature& signature) const {
  std::vector<const tf::NodeDef*> nodes;
  for (const Subgraph::Node& node : Prune(original_, signature).nodes)
    nodes.push_back(node.definition);
  return UseBy(std::move(nodes));
}

Float64Use Float64Graph::UseBy(const tf::GraphDef& ops) const {
  std::vector<const tf::NodeDef*> nodes;
  for (const tf::NodeDef& node : ops.node()) nodes.push_back(&node);
  return UseBy(std::move(nodes));
}

Float64Use Float64Graph::UseBy(std::vector<const tf::NodeDef*> nodes) const {
  Float64Use use;
  std::set<const tf::FunctionDef*> seen;
  while (!nodes.empty()) {
    tf::NodeDef node = *nodes.back();
    nodes.pop_back();
    for (const tf::FunctionDef* callee : Callees(original_, node)) {
      const bool is_widened =
          rules_.Calls(node) || PrecisionForDatasets(*callee) == Precision::kFloat64;
      if (!is_widened || !seen.insert(callee).second) continue;
      for (const tf::NodeDef& inner : callee->node_def()) nodes.push_back(&inner);
    }
    // Unlike the stages of a dataset, it does its work within the call.
    if (node.op() == "ReduceDataset" && ComputesFloats(Callees(original_, node), rules_))
      use.narrow_ops.insert(node.op());
    const auto arithmetic = rules_.Apply(node, Precision::kFloat64).arithmetic;
    use.has_widened |= arithmetic == NodeWidening::Arithmetic::kWidened;
    if (arithmetic == NodeWidening::Arithmetic::kNarrow) use.narrow_ops.insert(node.op());
  }
  return use;
}

}  // namespace tfreplay
