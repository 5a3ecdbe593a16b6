#include "graph/workspaces.h"

#include <charconv>
#include <numeric>
#include <unordered_map>

#include "core/op_names.h"
#include "graph/call_depth.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

// Outside training, a batch norm's gradient takes the moving statistics in those places.
bool TakesWorkspaces(const tf::NodeDef& node) {
  const tf::AttrValue* training = FindAttr(node, "is_training");
  return training == nullptr || training->b();
}

// Follows the tensors of one graph, or of one function's body, back through Identity nodes.
class OriginTracer {
 public:
  OriginTracer(const std::vector<const tf::NodeDef*>& nodes, const OpTable& ops) : ops_(ops) {
    for (const tf::NodeDef* node : nodes) nodes_[node->name()] = node;
  }

  [[nodiscard]] const tf::NodeDef* Find(std::string_view name) const {
    const auto found = nodes_.find(name);
    return found != nodes_.end() ? found->second : nullptr;
  }

  // A function's body names a tensor "node:argument:index".
  [[nodiscard]] TensorName Parse(std::string_view text) const {
    const size_t first = text.find(':');
    const size_t last = text.rfind(':');
    if (first == last) return TensorName::Parse(text);
    TensorName name{text.substr(0, first)};
    std::from_chars(text.data() + last + 1, text.data() + text.size(), name.slot);
    const tf::NodeDef* node = Find(name.node);
    if (const tf::OpDef* op = node != nullptr ? ops_.Find(node->op()) : nullptr)
      name.slot += std::max(0, FirstSlotOf(*node, *op, text.substr(first + 1, last - first - 1)));
    return name;
  }

  // It stops at any of `inputs`.
  [[nodiscard]] TensorName OriginOf(std::string_view text,
                                    const std::map<TensorName, int>& inputs) const {
    TensorName name = Parse(text);
    // A damaged graph may have a cycle.
    for (size_t steps = 0; steps < nodes_.size() && !inputs.contains(name); ++steps) {
      const tf::NodeDef* node = Find(name.node);
      if (node == nullptr || !IsOneOf(node->op(), {"Identity", "IdentityN", "StopGradient"}) ||
          name.slot < 0 || name.slot >= node->input_size())
        break;
      name = Parse(node->input(name.slot));
    }
    return name;
  }

 private:
  const OpTable& ops_;
  std::unordered_map<std::string_view, const tf::NodeDef*> nodes_;
};

}  // namespace

WorkspaceFinder::Places WorkspaceFinder::Of(const tf::NodeDef& node, int depth) {
  Places places;
  const std::string& op = node.op();
  if (graph_.FindFunction(op) != nullptr || CallsFunction(op)) {
    // A loop's inputs and outputs are its state, and it keeps workspaces in lists.
    if (op.find("While") != std::string::npos && CallsFunction(op)) return places;
    const int selectors = CallsFunction(op) && !op.ends_with("PartitionedCall") ? 1 : 0;
    for (const tf::FunctionDef* callee : Callees(graph_, node)) {
      const Places& called = Of(*callee, depth + 1);
      for (const int input : called.inputs) places.inputs.insert(input + selectors);
      places.outputs.insert(called.outputs.begin(), called.outputs.end());
    }
    return places;
  }
  const tf::OpDef* definition = ops_.Find(op);
  if (definition == nullptr) return places;
  for (int slot = 0; slot < definition->output_arg_size(); ++slot) {
    if (IsWorkspaceOutput(op, slot)) places.outputs.insert(slot);
  }
  for (int slot = 0; slot < definition->input_arg_size(); ++slot) {
    if (StartsWithOneOf(definition->input_arg(slot).name(),
                        {"reserve_space", "host_reserved", "workspace"}) &&
        TakesWorkspaces(node))
      places.inputs.insert(slot);
  }
  return places;
}

WorkspaceFinder::Places WorkspaceFinder::Of(const Body& body, int depth) {
  std::unordered_map<const tf::NodeDef*, Places> users;
  for (const tf::NodeDef* node : body.nodes) {
    if (Places own = Of(*node, depth); !own.inputs.empty() || !own.outputs.empty())
      users[node] = std::move(own);
  }
  Places places;
  if (users.empty()) return places;

  const OriginTracer tracer(body.nodes, ops_);
  std::map<TensorName, int> inputs;
  for (int i = 0; const std::string_view input : body.inputs) inputs[tracer.Parse(input)] = i++;
  for (const auto& [node, own] : users) {
    for (const int slot : own.inputs) {
      if (slot >= node->input_size()) continue;
      const auto input = inputs.find(tracer.OriginOf(node->input(slot), inputs));
      if (input != inputs.end()) places.inputs.insert(input->second);
    }
  }
  for (int i = 0; i < std::ssize(body.outputs); ++i) {
    const TensorName origin = tracer.OriginOf(body.outputs[i], inputs);
    const auto maker = users.find(tracer.Find(origin.node));
    if (maker != users.end() && maker->second.outputs.contains(origin.slot))
      places.outputs.insert(i);
  }
  return places;
}

const WorkspaceFinder::Places& WorkspaceFinder::Of(const tf::FunctionDef& function, int depth) {
  // The entry is made first, so that a recursive function finds itself and stops.
  const auto [entry, is_new] = functions_.try_emplace(&function);
  if (!is_new) return entry->second;
  CheckDepthOfCalls(depth);
  Body body;
  for (const tf::NodeDef& node : function.node_def()) body.nodes.push_back(&node);
  for (const auto& input : function.signature().input_arg()) body.inputs.push_back(input.name());
  for (const auto& output : function.signature().output_arg()) {
    const auto source = function.ret().find(output.name());
    body.outputs.push_back(source != function.ret().end() ? std::string_view(source->second) : "");
  }
  return entry->second = Of(body, depth);
}

void WorkspaceFinder::Mark(const Places& places, Effects& effects) {
  effects.workspace_feeds.assign(places.inputs.begin(), places.inputs.end());
  if (places.outputs.empty()) return;
  Effects::Output unlisted{std::vector<int>(effects.influences.size())};
  std::iota(unlisted.influences.begin(), unlisted.influences.end(), 0);
  for (const size_t output : places.outputs) {
    if (output >= effects.outputs.size()) effects.outputs.resize(output + 1, unlisted);
    effects.outputs[output].role = OutputRole::kWorkspace;
  }
  effects.yields_handles = true;
}

void WorkspaceFinder::MarkRun(const Signature& signature, Effects& effects) {
  Body body{.inputs = {signature.feeds.begin(), signature.feeds.end()},
            .outputs = {signature.fetches.begin(), signature.fetches.end()}};
  for (const Subgraph::Node& node : Prune(graph_, signature).nodes)
    body.nodes.push_back(node.definition);
  Mark(Of(body, 0), effects);
}

void WorkspaceFinder::MarkExecute(const tf::NodeDef& op, Effects& effects) {
  Mark(Of(op, 0), effects);
}

void WorkspaceFinder::MarkStretch(const tf::GraphDef& stretch, size_t feeds,
                                  const std::vector<std::string>& fetches, Effects& effects) {
  Body body{.outputs = {fetches.begin(), fetches.end()}};
  for (const tf::NodeDef& node : stretch.node()) {
    if (body.inputs.size() < feeds) {
      body.inputs.push_back(node.name());
    } else {
      body.nodes.push_back(&node);
    }
  }
  Mark(Of(body, 0), effects);
}

}  // namespace tfreplay
