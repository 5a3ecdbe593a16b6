#include "graph/flat_graph.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "core/assertion.h"
#include "core/op_names.h"
#include "graph/op_roles.h"
#include "graph/tensor_name.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

using Edge = FlatGraph::Edge;
using NodeKind = FlatGraph::Kind;
using Edges = std::vector<Edge>;

// Past these limits a function call is not inlined. That also ends the inlining of a recursive
// function.
constexpr size_t kDeepestCalls = 64;
constexpr size_t kMostNodes = 2'000'000;
constexpr size_t kMostPathBytes = size_t{256} << 20;
// A function that calls itself twice doubles at each level, so recursion has a lower limit.
constexpr size_t kMostRecursiveNodes = 10'000;

Edge At(const Edges& edges, size_t index) { return index < edges.size() ? edges[index] : Edge{}; }

class Flattener {
 public:
  Flattener(const Graph& graph, const OpTable& ops, CompiledCalls compiled)
      : graph_(graph), ops_(ops), compiled_(compiled) {}

  FlatGraph OfSession(const Signature& signature) {
    std::map<TensorName, Edge> given;
    for (int i = 0; const std::string& feed : signature.feeds)
      given[TensorName::Parse(feed)] = Add({.kind = NodeKind::kFeed, .path = feed, .number = i++});
    const int first = Size();
    std::unordered_map<std::string_view, int> by_name;
    for (const Subgraph::Node& node : Prune(graph_, signature).nodes)
      by_name[node.definition->name()] =
          Add({.path = node.definition->name(), .definition = node.definition}).node;
    const auto find = [&](std::string_view text) {
      TensorName name = TensorName::Parse(text);
      for (const auto& [from, to] : signature.connections)
        name = TensorName::Parse(to) == name ? TensorName::Parse(from) : name;
      if (given.contains(name)) return given[name];
      return by_name.contains(name.node) ? Edge{by_name[name.node], name.slot} : Edge{};
    };
    for (const std::string& fetch : signature.fetches) flat_.outputs.push_back(find(fetch));
    Connect(first, find);
    return std::move(flat_);
  }

  FlatGraph OfEagerCall(const tf::NodeDef& op, size_t feeds, int outputs) {
    const tf::FunctionDef* function = graph_.FindFunction(op.op());
    Edges inputs;
    for (int i = 0; i < static_cast<int>(feeds); ++i) {
      const bool is_named = function != nullptr && i < function->signature().input_arg_size();
      inputs.push_back(Add({.kind = NodeKind::kFeed,
                            .path = is_named ? function->signature().input_arg(i).name()
                                             : "input " + std::to_string(i),
                            .number = i}));
    }
    const int call = Add({.path = op.name(), .definition = &op, .inputs = inputs}).node;
    Open(call, "");
    for (int i = 0; i < outputs; ++i) flat_.outputs.push_back({call, i});
    return std::move(flat_);
  }

  FlatGraph OfStretch(const tf::GraphDef& stretch, const Signature& signature) {
    std::unordered_map<std::string_view, int> by_name;
    const auto find = [&](std::string_view text) {
      const TensorName name = TensorName::Parse(text);
      return by_name.contains(name.node) ? Edge{by_name[name.node], name.slot} : Edge{};
    };
    const int feeds = std::min(static_cast<int>(signature.feeds.size()), stretch.node_size());
    for (const tf::NodeDef& node : stretch.node()) {
      const int number = by_name[node.name()] = Size();
      number < feeds
          ? Add({.kind = NodeKind::kFeed, .path = signature.feeds[number], .number = number})
          : Add({.path = node.name(), .definition = &node});
    }
    for (const std::string& fetch : signature.fetches) flat_.outputs.push_back(find(fetch));
    Connect(feeds, find);
    return std::move(flat_);
  }

 private:
  [[nodiscard]] int Size() const { return static_cast<int>(flat_.nodes.size()); }

  [[nodiscard]] bool HasRoom() const {
    return inlining_.size() <= kDeepestCalls && flat_.nodes.size() <= kMostNodes &&
           path_bytes_ <= kMostPathBytes &&
           (reentries_ == 0 || recursive_nodes_ <= kMostRecursiveNodes);
  }

  Edge Add(FlatGraph::Node node) {
    path_bytes_ += node.path.size();
    recursive_nodes_ += reentries_ > 0 ? 1 : 0;
    node.caller = caller_;
    flat_.nodes.push_back(std::move(node));
    return {Size() - 1};
  }

  void Forward(int node, Edges outputs) {
    flat_.nodes[node].kind = NodeKind::kForward;
    flat_.nodes[node].inputs = std::move(outputs);
  }

  [[nodiscard]] std::string_view OpAt(Edge edge) const {
    const tf::NodeDef* node =
        edge.node != FlatGraph::kNone ? flat_.nodes[edge.node].definition : nullptr;
    const std::string_view op = node != nullptr ? std::string_view(node->op()) : "";
    return op.starts_with("Ref") ? op.substr(3) : op;
  }

  // Resolves the inputs and control flow of the nodes from `first` on, which are those of one graph
  // or function.
  template <typename Find>
  void Connect(int first, const Find& find) {
    const int last = Size();
    for (int node = first; node < last; ++node) {
      for (const std::string& input : flat_.nodes[node].definition->input()) {
        if (!input.starts_with('^')) flat_.nodes[node].inputs.push_back(find(input));
      }
    }
    // The order matters. An Exit reads its Switch's original inputs, which JoinSwitch replaces, and
    // JoinSwitch marks the Merges that Open must leave alone.
    for (int node = first; node < last; ++node) JoinExit(node);
    for (int node = first; node < last; ++node) JoinSwitch(node);
    for (int node = first; node < last; ++node) {
      if (flat_.nodes[node].kind == NodeKind::kOp) Open(node, flat_.nodes[node].path + "/");
    }
    for (int node = first; node < last; ++node) {
      if (flat_.nodes[node].kind == NodeKind::kChoice) GateConstantBranches(node, find);
      const FlatGraph::Node& loop = flat_.nodes[node];
      if (loop.kind == NodeKind::kLoop && flat_.Follow(loop.inputs[1]) == Edge{node})
        Forward(node, {loop.inputs[0]});
    }
  }

  // A branch that takes no data depends on its condition through a control edge alone. This gives
  // such a branch a kGate.
  template <typename Find>
  void GateConstantBranches(int merge, const Find& find) {
    constexpr int kLongestBranch = 64;
    for (Edge& input : flat_.nodes[merge].inputs) {
      Edge source = flat_.Follow(input);
      for (int steps = 0;
           steps < kLongestBranch && IsOp(source) && !flat_.nodes[source.node].inputs.empty();
           ++steps)
        source = flat_.Follow(flat_.nodes[source.node].inputs.front());
      if (!IsOp(source)) continue;
      for (const std::string& control : flat_.nodes[source.node].definition->input()) {
        const int pivot = control.starts_with('^')
                              ? flat_.Follow(find(std::string_view(control).substr(1))).node
                              : FlatGraph::kNone;
        if (pivot == FlatGraph::kNone || flat_.nodes[pivot].kind != NodeKind::kGate) continue;
        input = Add({.kind = NodeKind::kGate,
                     .inputs = {input},
                     .guard = flat_.nodes[pivot].guard,
                     .number = flat_.nodes[pivot].number});
      }
    }
  }

  [[nodiscard]] bool IsOp(Edge edge) const {
    return edge.node != FlatGraph::kNone && flat_.nodes[edge.node].kind == NodeKind::kOp;
  }

  void JoinExit(int node) {
    const Edge source = At(flat_.nodes[node].inputs, 0);
    if (OpAt({node}) != "Exit" || OpAt(source) != "Switch") return;
    flat_.nodes[node].kind = NodeKind::kExit;
    flat_.nodes[node].inputs = {At(flat_.nodes[source.node].inputs, 0)};
    flat_.nodes[node].guard = At(flat_.nodes[source.node].inputs, 1);
  }

  void JoinSwitch(int node) {
    if (OpAt({node}) != "Switch") return;
    const Edge value = At(flat_.nodes[node].inputs, 0);
    const Edge guard = At(flat_.nodes[node].inputs, 1);
    if (OpAt(guard) != "LoopCond" || OpAt(value) != "Merge") {
      return Forward(
          node, {Add({.kind = NodeKind::kGate, .inputs = {value}, .guard = guard}),
                 Add({.kind = NodeKind::kGate, .inputs = {value}, .guard = guard, .number = 1})});
    }
    FlatGraph::Node& merge = flat_.nodes[value.node];
    merge.kind = NodeKind::kLoop;
    merge.guard = guard;
    merge.inputs.resize(2);
    if (OpAt(merge.inputs[0]) == "NextIteration") std::swap(merge.inputs[0], merge.inputs[1]);
    Forward(node, {value, value});
  }

  [[nodiscard]] const tf::FunctionDef* FunctionIn(const tf::NodeDef& node, const char* attr) const {
    const tf::AttrValue* value = FindAttr(node, attr);
    return value != nullptr ? graph_.FindFunction(value->func().name()) : nullptr;
  }

  // Inlines a function call, a While, an If or a Case, and marks the ops that only forward or
  // merge.
  void Open(int node, const std::string& prefix) {
    FlatGraph::Node& flat = flat_.nodes[node];
    TFREPLAY_ASSERT(flat.kind == NodeKind::kOp && flat.definition != nullptr);
    const tf::NodeDef& definition = *flat.definition;
    const std::string_view op = OpAt({node});
    // An old-style variable's read shows the value that it had then.
    const bool reads_variable = IsOneOf(OpAt(At(flat.inputs, 0)), {"Variable"}) && op == "Identity";
    caller_ = node;
    if (op == "Merge" || op == "LoopCond") {
      flat.kind = NodeKind::kChoice;
    } else if (OnlyForwards(op) && !reads_variable) {
      flat.kind = NodeKind::kForward;
    } else if (!HasRoom()) {
      // It stays one node.
    } else if (op == "While" || op == "StatelessWhile") {
      OpenLoop(node, prefix);
    } else if (IsOneOf(op, {"If", "StatelessIf", "Case", "StatelessCase"})) {
      OpenBranches(node, prefix);
    } else if (const tf::FunctionDef* callee = op.ends_with("PartitionedCall")
                                                   ? FunctionIn(definition, "f")
                                                   : graph_.FindFunction(op)) {
      flat.is_compiled = compiled_ == CompiledCalls::kWhole &&
                         (MustCompile(definition.attr()) || MustCompile(callee->attr()));
      if (!flat.is_compiled) Forward(node, Inline(*callee, flat.inputs, prefix));
    }
    caller_ = flat.caller;
  }

  void OpenLoop(int node, const std::string& prefix) {
    const tf::FunctionDef* condition = FunctionIn(*flat_.nodes[node].definition, "cond");
    const tf::FunctionDef* body = FunctionIn(*flat_.nodes[node].definition, "body");
    if (condition == nullptr || body == nullptr) return;
    const Edge guard = Add({.kind = NodeKind::kChoice, .path = prefix + "LoopCond"});
    Edges variables;
    Edges exits;
    for (const Edge initial : flat_.nodes[node].inputs) {
      variables.push_back(Add({.kind = NodeKind::kLoop, .inputs = {initial, {}}, .guard = guard}));
      exits.push_back(Add({.kind = NodeKind::kExit, .inputs = {variables.back()}, .guard = guard}));
    }
    flat_.nodes[guard.node].inputs = {At(Inline(*condition, variables, prefix + "cond/"), 0)};
    const Edges next = Inline(*body, variables, prefix + "body/");
    for (size_t i = 0; i < variables.size(); ++i) {
      FlatGraph::Node& variable = flat_.nodes[variables[i].node];
      variable.inputs[1] = At(next, i);
      if (flat_.Follow(At(next, i)) != variables[i]) continue;
      // The loop only passes it along.
      Forward(exits[i].node, {variable.inputs[0]});
      Forward(variables[i].node, {variable.inputs[0]});
    }
    Forward(node, std::move(exits));
  }

  void OpenBranches(int node, const std::string& prefix) {
    const tf::NodeDef& definition = *flat_.nodes[node].definition;
    std::vector<std::pair<std::string, const tf::FunctionDef*>> branches;
    if (const tf::AttrValue* list = FindAttr(definition, "branches")) {
      for (const auto& function : list->list().func())
        branches.emplace_back("branch" + std::to_string(branches.size()) + "/",
                              graph_.FindFunction(function.name()));
    } else {
      branches = {{"else/", FunctionIn(definition, "else_branch")},
                  {"then/", FunctionIn(definition, "then_branch")}};
    }
    const Edges inputs = flat_.nodes[node].inputs;
    if (inputs.empty()) return;
    Edges choices;
    for (int number = 0; number < std::ssize(branches); ++number) {
      const auto& [scope, function] = branches[number];
      if (function == nullptr) continue;
      const Edges results = Inline(*function, {inputs.begin() + 1, inputs.end()}, prefix + scope);
      while (choices.size() < results.size()) choices.push_back(Add({.kind = NodeKind::kChoice}));
      for (size_t i = 0; i < results.size(); ++i) {
        const Edge gate = Add({.kind = NodeKind::kGate,
                               .inputs = {results[i]},
                               .guard = inputs[0],
                               .number = number});
        flat_.nodes[choices[i].node].inputs.push_back(gate);
      }
    }
    Forward(node, std::move(choices));
  }

  Edges Inline(const tf::FunctionDef& function, const Edges& arguments, const std::string& prefix) {
    std::unordered_map<std::string_view, Edge> by_name;
    for (size_t i = 0; const auto& argument : function.signature().input_arg())
      by_name[argument.name()] = At(arguments, i++);
    const int first = Size();
    for (const tf::NodeDef& node : function.node_def())
      by_name[node.name()] =
          Add({.path = prefix + node.name(), .definition = &node, .function = &function});
    // A function names a tensor "node:argument:index".
    const auto find = [&](std::string_view text) {
      const std::vector<std::string> parts = Split(text, ':');
      const auto found = parts.empty() ? by_name.end() : by_name.find(parts[0]);
      if (found == by_name.end()) return Edge{};
      if (parts.size() < 3 || found->second.node < first) return found->second;
      return Edge{found->second.node,
                  SlotOf(*flat_.nodes[found->second.node].definition, parts[1]) +
                      ParseNumber<uint16_t>(parts[2]).value_or(0)};
    };
    Edges results;
    for (const auto& output : function.signature().output_arg()) {
      const auto named = function.ret().find(output.name());
      results.push_back(named != function.ret().end() ? find(named->second) : Edge{});
    }
    const int reenters = std::ranges::count(inlining_, &function) > 0 ? 1 : 0;
    inlining_.push_back(&function);
    reentries_ += reenters;
    Connect(first, find);
    reentries_ -= reenters;
    inlining_.pop_back();
    return results;
  }

  [[nodiscard]] int SlotOf(const tf::NodeDef& node, const std::string& argument) const {
    const tf::OpDef* op = FindDefinition(graph_, ops_, node);
    return op != nullptr ? std::max(0, FirstSlotOf(node, *op, argument)) : 0;
  }

  const Graph& graph_;
  const OpTable& ops_;
  CompiledCalls compiled_;
  FlatGraph flat_;
  int caller_ = FlatGraph::kNone;
  std::vector<const tf::FunctionDef*> inlining_;  // From the outermost.
  int reentries_ = 0;                             // How many of those are recursive calls.
  size_t recursive_nodes_ = 0;
  size_t path_bytes_ = 0;
};

}  // namespace

FlatGraph::Edge FlatGraph::Follow(Edge edge) const {
  // The count of steps ends a cycle of nodes that only forward.
  for (size_t steps = 0; edge.node != kNone && nodes[edge.node].kind == NodeKind::kForward; ++steps)
    edge = steps < nodes.size() ? At(nodes[edge.node].inputs, edge.slot) : Edge{};
  return edge;
}

FlatGraph Flatten(const Graph& graph, const OpTable& ops, const Signature& signature,
                  CompiledCalls compiled) {
  return Flattener(graph, ops, compiled).OfSession(signature);
}

FlatGraph Flatten(const Graph& graph, const OpTable& ops, const tf::GraphDef& stretch,
                  const Signature& signature) {
  return Flattener(graph, ops, CompiledCalls::kWhole).OfStretch(stretch, signature);
}

FlatGraph Flatten(const Graph& graph, const OpTable& ops, const tf::NodeDef& op, size_t feeds,
                  int outputs, CompiledCalls compiled) {
  return Flattener(graph, ops, compiled).OfEagerCall(op, feeds, outputs);
}

}  // namespace tfreplay
