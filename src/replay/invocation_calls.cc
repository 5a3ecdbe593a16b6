#include "replay/invocation_calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/runtime_values.h"
#include "graph/new_nodes.h"
#include "graph/op_table.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

std::vector<Tensor> InputsOf(const DatasetInvocation& invocation) {
  std::vector<Tensor> inputs = invocation.arguments;
  inputs.insert(inputs.end(), invocation.captured.begin(), invocation.captured.end());
  return inputs;
}

std::string FeedOfInput(size_t index) { return fmt::format("tfreplay_input_{}", index); }

// A Session cannot be fed a resource or a variant, so those go in as a serialised TensorProto.
std::string AddFedInput(tf::GraphDef& graph, size_t index, DType dtype) {
  std::string feed = FeedOfInput(index);
  AddNode(graph, feed, "Placeholder", {{"dtype", IsHandle(dtype) ? DType::kString : dtype}});
  if (!IsHandle(dtype)) return feed;
  return AddNode(graph, feed + "/parsed", "ParseTensor", {{"out_type", dtype}}, {feed}).name();
}

Tensor SerialisedHandle(const Tensor& handle) {
  tf::TensorProto proto;
  proto.set_dtype(static_cast<tf::DataType>(handle.dtype()));
  for (const int64_t size : handle.shape()) proto.mutable_tensor_shape()->add_dim()->set_size(size);
  proto.mutable_tensor_content()->assign(handle.bytes());
  return Tensor::FromString(proto.SerializeAsString());
}

tf::AttrValue::ListValue& ListAttr(tf::NodeDef& node, const char* name) {
  return *(*node.mutable_attr())[name].mutable_list();
}

void AddComponent(tf::NodeDef& node, const char* types, tf::DataType type) {
  ListAttr(node, types).add_type(type);
  ListAttr(node, "output_shapes").add_shape()->set_unknown_rank(true);
}

void AddMapOfOneElement(tf::GraphDef& graph, const std::string& name,
                        const tf::NameAttrList& callee, const tf::OpDef& signature,
                        const std::vector<std::string>& inputs) {
  tf::NodeDef& element = AddNode(graph, "tfreplay_element", "TensorDataset", {});
  element.mutable_input()->Add(inputs.begin(), inputs.end());
  for (const tf::OpDef::ArgDef& input : signature.input_arg())
    AddComponent(element, "Toutput_types", input.type());
  tf::NodeDef& map = AddNode(graph, "tfreplay_map", "MapDataset", {}, {element.name()});
  *(*map.mutable_attr())["f"].mutable_func() = callee;
  ListAttr(map, "Targuments");
  tf::NodeDef& results = AddNode(graph, name, "DatasetToSingleElement", {}, {map.name()});
  for (const tf::OpDef::ArgDef& output : signature.output_arg()) {
    AddComponent(map, "output_types", output.type());
    AddComponent(results, "output_types", output.type());
  }
}

// A dataset's element has at least one component, and their types are fixed.
bool CanMap(const tf::OpDef& signature, size_t input_count) {
  const auto are_typed = [](const auto& arguments) {
    return !arguments.empty() &&
           std::ranges::count(arguments, tf::DT_INVALID, &tf::OpDef::ArgDef::type) == 0;
  };
  return are_typed(signature.input_arg()) && are_typed(signature.output_arg()) &&
         std::cmp_equal(signature.input_arg_size(), input_count);
}

}  // namespace

std::string DatasetFunctionLabel(std::string_view name) {
  constexpr std::string_view kTraced = "__inference_";
  if (name.starts_with(kTraced)) name.remove_prefix(kTraced.size());
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  std::string label(name.empty() ? "function" : name);
  std::ranges::replace_if(
      label, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return label;
}

std::optional<std::string> GraphToInvoke(const DatasetInvocation& invocation, Invoker invoker) {
  constexpr int kOldestProducer = 38;  // TensorFlow 1.14.
  tf::GraphDef graph;
  tf::NameAttrList callee;
  const std::vector<Tensor> inputs = InputsOf(invocation);
  if (!graph.ParseFromString(invocation.graph) || !callee.ParseFromString(invocation.callee))
    return std::nullopt;
  const auto& functions = graph.library().function();
  const auto function = std::ranges::find_if(
      functions, [&](const auto& one) { return one.signature().name() == callee.name(); });
  if (function == functions.end() || !CanMap(function->signature(), inputs.size()))
    return std::nullopt;
  ForEachNode(graph,
              [](tf::NodeDef& node) { (*node.mutable_attr())[kInvocationMark].set_b(true); });
  graph.mutable_versions()->set_producer(kOldestProducer);

  std::vector<std::string> fed;
  fed.reserve(inputs.size());
  for (const Tensor& input : inputs) fed.push_back(AddFedInput(graph, fed.size(), input.dtype()));
  const std::string name = DatasetFunctionLabel(invocation.name);
  if (invoker == Invoker::kDataset) {
    AddMapOfOneElement(graph, name, callee, function->signature(), fed);
  } else {
    tf::NodeDef& call = AddNode(graph, name, callee.name(), {});
    *call.mutable_attr() = callee.attr();
    call.mutable_input()->Add(fed.begin(), fed.end());
  }
  return graph.SerializeAsString();
}

// A result that is a variant is not fetched. What went into it is among the invocation's values.
std::optional<InvokingRun> RunToInvoke(const DatasetInvocation& invocation) {
  const std::string results = DatasetFunctionLabel(invocation.name);
  InvokingRun run{{.kind = CallKind::kRun, .targets = {results}}, {invocation.status}};
  for (const Tensor& input : InputsOf(invocation)) {
    if (!input.has_value()) return std::nullopt;
    run.request.feed_names.push_back(FeedOfInput(run.request.feeds.size()) + ":0");
    run.request.feeds.push_back(IsHandle(input.dtype()) ? SerialisedHandle(input) : input);
  }
  for (size_t i = 0; i < invocation.results.size(); ++i) {
    if (IsHandle(invocation.results[i].dtype())) continue;
    run.request.fetch_names.push_back(fmt::format("{}:{}", results, i));
    run.expected.outputs.push_back(invocation.results[i]);
  }
  return run;
}

}  // namespace tfreplay
