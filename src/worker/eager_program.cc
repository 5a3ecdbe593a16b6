#include "worker/eager_program.h"

#include <charconv>
#include <mutex>
#include <unordered_map>

#include "core/limits.h"
#include "core/op_names.h"
#include "core/proto_fields.h"

namespace tfreplay::worker {
namespace {

thread_local const EagerProgram::Node* running_node = nullptr;

[[noreturn]] void RefuseGraph() {
  throw Error("the recorded eager ops do not fit together; use another copy, or record again");
}

using NodeNumbers = std::unordered_map<std::string_view, size_t>;

EagerProgram::Source SourceOf(std::string_view tensor, const NodeNumbers& numbers) {
  const size_t colon = tensor.find(':');
  const auto found = numbers.find(tensor.substr(0, colon));
  if (found == numbers.end()) RefuseGraph();
  EagerProgram::Source source{found->second};
  if (colon != std::string_view::npos)
    std::from_chars(tensor.data() + colon + 1, tensor.data() + tensor.size(), source.slot);
  return source;
}

}  // namespace

EagerProgram::EagerProgram(const Request& request)
    : graph_(request.graph), fetch_names_(request.fetch_names), feed_count_(request.feeds.size()) {
  NodeNumbers numbers;
  std::vector<size_t> last_users;
  for (const std::string_view definition : RepeatedField(graph_, abi::field::kGraphNode)) {
    Node node{abi::NodeView::Of(definition)};
    for (const std::string_view input : node.view.inputs)
      last_users[node.inputs.emplace_back(SourceOf(input, numbers)).node] = nodes_.size();
    if (const auto count = node.view.attrs.extract(abi::kOutputCountAttr)) {
      node.output_count = static_cast<int>(std::min<uint64_t>(
          IntegerField(count.mapped(), abi::field::kAttrInteger), kMostEagerOutputs));
    }
    last_users.push_back(nodes_.size());
    numbers[node.view.name] = nodes_.size();
    nodes_.push_back(std::move(node));
  }
  if (nodes_.size() < feed_count_) RefuseGraph();
  for (const std::string& name : fetch_names_)
    last_users[fetches_.emplace_back(SourceOf(name, numbers)).node] = nodes_.size();
  for (size_t i = 0; i < nodes_.size(); ++i) {
    if (last_users[i] < nodes_.size()) nodes_[last_users[i]].last_user_of.push_back(i);
  }
}

Response EagerProgram::Run(const abi::Eager& eager, abi::TfContext* context,
                           std::vector<abi::Eager::Handle> feeds) const {
  std::vector<std::vector<abi::Eager::Handle>> outputs(nodes_.size());
  const auto tensor_at = [&](Source source) -> const abi::Eager::Handle& {
    if (source.slot >= outputs[source.node].size()) RefuseGraph();
    return outputs[source.node][source.slot];
  };
  for (size_t i = 0; i < feed_count_; ++i) outputs[i] = {std::move(feeds[i])};
  std::vector<abi::Eager::Handle> inputs;
  for (size_t i = feed_count_; i < nodes_.size(); ++i) {
    const Node& node = nodes_[i];
    for (const Source input : node.inputs) inputs.push_back(tensor_at(input));
    running_node = &node;
    abi::Eager::Result result = eager.Execute(context, node.view, inputs, node.output_count);
    running_node = nullptr;
    if (!result.status.ok())
      return {{result.status.code, std::string(node.view.name) + ": " + result.status.message}};
    outputs[i] = std::move(result.outputs);
    inputs.clear();
    for (const size_t done : node.last_user_of) outputs[done].clear();
  }
  Response response;
  for (const Source fetch : fetches_)
    response.outputs.push_back(eager.Read(tensor_at(fetch).get()));
  return response;
}

std::optional<std::string_view> NameOfRunningNode() {
  return running_node != nullptr ? std::optional(running_node->view.name) : std::nullopt;
}

std::shared_ptr<const abi::KernelNode> AsRunningNode(
    const std::shared_ptr<const abi::KernelNode>& kernel) {
  if (running_node == nullptr) return kernel;
  if (IsOneOf(kernel->op, {"_Arg", "_DeviceArg", "_Retval", "_DeviceRetval", "NoOp"}))
    return nullptr;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const EagerProgram::Node& node = *running_node;
  if (!node.kernel) {
    // The kernel's op stays, since oneDNN may have put one of its own in the node's place.
    abi::NodeView view = node.view;
    view.op = kernel->op;
    const std::string graph = view.AsGraph();
    node.kernel = std::make_shared<abi::KernelNode>(
        abi::KernelNode{std::string(view.name),
                        kernel->op,
                        kernel->device,
                        {view.inputs.begin(), view.inputs.end()},
                        kernel->shows_values,
                        std::string(BytesField(graph, abi::field::kGraphNode))});
  }
  return node.kernel;
}

}  // namespace tfreplay::worker
