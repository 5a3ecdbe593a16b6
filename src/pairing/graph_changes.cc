#include "pairing/graph_changes.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "base/text.h"
#include "core/op_names.h"
#include "pairing/alignment.h"
#include "pairing/working_nodes.h"
#include "proto/graph.pb.h"
#include "tensor/elements.h"
#include "tensor/tensor_proto.h"
#include "tfreplay/status.h"
#include "tfreplay/tensor_summary.h"

namespace tfreplay {
namespace {

using Node = FlatGraph::Node;
using Texts = std::map<std::string, std::string>;

// Equal values give equal text, however they were encoded.
std::string AttrText(tf::AttrValue value) {
  constexpr int64_t kShown = 4;
  if (value.has_func() || value.list().func_size() > 0) return "a function";
  if (value.value_case() == tf::AttrValue::kType)
    return DTypeName(static_cast<DType>(value.type()));
  if (!value.has_tensor()) return value.ShortDebugString();
  try {
    const Tensor tensor = TakeConstant(*value.mutable_tensor());
    std::string text = TypeText(tensor) + " " + Preview(tensor, kShown);
    if (tensor.element_count() <= kShown && !tensor.holds_strings()) return text;
    return fmt::format("{} (hash {:016x})", text, SummaryOf(tensor).hash);
  } catch (const Error&) {
    return "a malformed tensor";
  }
}

// Attrs that start with "_" are hints and bookkeeping, but for the one that turns XLA on.
Texts AttrsOf(const tf::NodeDef& node) {
  Texts attrs;
  for (const auto& [name, value] : node.attr()) {
    if ((!name.starts_with('_') || name == "_XlaMustCompile") && name != "config_proto" &&
        name != "debug_name")
      attrs[name] = AttrText(value);
  }
  return attrs;
}

std::string DefaultOf(const std::string& attr, const std::string& op, const OpTable& ops) {
  const tf::OpDef* definition = ops.Find(op);
  const auto* found = definition != nullptr ? FindAttrDef(*definition, attr) : nullptr;
  return found != nullptr && found->has_default_value() ? AttrText(found->default_value()) : "";
}

std::string InputsOf(const Node& node, const FlatGraph& graph) {
  std::vector<std::string> names;
  for (const FlatGraph::Edge input : node.inputs) {
    const auto [source, slot] = graph.Follow(input);
    std::string name = source != FlatGraph::kNone ? graph.nodes[source].path : "";
    if (name.ends_with(":0")) name.resize(name.size() - 2);
    names.push_back(name.empty() ? "(control flow)"
                    : slot == 0  ? name
                                 : fmt::format("{}:{}", name, slot));
  }
  return Join(names, ", ");
}

void AddIfDifferent(const Node& node, const std::string& what, const std::string& first,
                    const std::string& second, std::vector<GraphChange>& changes) {
  if (first != second) changes.push_back({node.path, what, first, second, node.definition->op()});
}

// The two have the same op.
void CompareAttrs(const Node& a, const Node& b, const DefinedGraph& first,
                  const DefinedGraph& second, std::vector<GraphChange>& changes) {
  const std::string& op = a.definition->op();
  Texts ours = AttrsOf(*a.definition);
  Texts theirs = AttrsOf(*b.definition);
  std::set<std::string> names;
  for (const Texts* attrs : {&ours, &theirs}) {
    for (const auto& [name, text] : *attrs) names.insert(name);
  }
  for (const std::string& name : names) {
    // One version may not know an attr that the other added, with a default.
    std::string fallback = DefaultOf(name, op, first.ops);
    if (fallback.empty()) fallback = DefaultOf(name, op, second.ops);
    AddIfDifferent(a, "attr " + name, ours.try_emplace(name, fallback).first->second,
                   theirs.try_emplace(name, fallback).first->second, changes);
  }
}

bool IsOp(const Node& node) { return node.kind == FlatGraph::Kind::kOp; }

std::map<std::string_view, const Node*> OpsByPath(const FlatGraph& graph) {
  std::map<std::string_view, const Node*> nodes;
  for (const Node& node : graph.nodes) {
    if (IsOp(node)) nodes[node.path] = &node;
  }
  return nodes;
}

std::vector<GraphChange> ChangesByName(const DefinedGraph& first, const DefinedGraph& second) {
  std::map<std::string_view, const Node*> unmatched = OpsByPath(second.graph);
  std::vector<GraphChange> changes;
  for (const Node& a : first.graph.nodes) {
    if (!IsOp(a)) continue;
    const auto other = unmatched.extract(a.path);
    if (!other) {
      AddIfDifferent(a, "node", a.definition->op(), "", changes);
      continue;
    }
    const Node& b = *other.mapped();
    AddIfDifferent(a, "op", a.definition->op(), b.definition->op(), changes);
    AddIfDifferent(a, "inputs", InputsOf(a, first.graph), InputsOf(b, second.graph), changes);
    if (a.definition->op() == b.definition->op()) CompareAttrs(a, b, first, second, changes);
  }
  for (const auto& [path, node] : unmatched)
    AddIfDifferent(*node, "node", "", node->definition->op(), changes);
  return changes;
}

// One graph's working nodes.
struct Structure {
  explicit Structure(const FlatGraph& flat) : graph(flat), nodes(WorkingNodes(flat)) {
    const std::hash<std::string> hash;
    for (const int index : nodes) {
      const Node& node = graph.nodes[index];
      const bool adds = IsOneOf(node.definition->op(), {"Add", "BiasAdd"});
      AlignmentKey& key =
          keys.emplace_back(AlignmentKey{0, hash(adds ? "Add" : node.definition->op())});
      key.exact = key.rough;
      for (size_t input = 0; input < node.inputs.size(); ++input) {
        if (const Node* constant = ConstantAt(node, input))
          key.exact = MixHashes(key.exact, hash(AttrsOf(*constant->definition)["value"]));
      }
    }
  }

  [[nodiscard]] const Node* ConstantAt(const Node& node, size_t input) const {
    const int source =
        input < node.inputs.size() ? SourceOfInput(graph, node.inputs[input]) : FlatGraph::kNone;
    return IsConstantNode(graph, source) ? &graph.nodes[source] : nullptr;
  }
  [[nodiscard]] const Node& At(size_t place) const { return graph.nodes[nodes[place]]; }

  const FlatGraph& graph;
  std::vector<int> nodes;
  std::vector<AlignmentKey> keys;
};

std::string ScopeOfPath(const std::string& path) { return path.substr(0, path.rfind('/')); }

// For the nodes from `from` up to `to`, which the other graph lacks.
void AddLoneNodes(const Structure& side, size_t from, size_t to, std::string GraphChange::*text,
                  std::vector<GraphChange>& changes) {
  for (size_t place = from; place < to; ++place) {
    const Node& node = side.At(place);
    if (place == from || ScopeOfPath(side.At(place - 1).path) != ScopeOfPath(node.path)) {
      changes.emplace_back(
          GraphChange{.node = node.path, .what = "node", .op = node.definition->op()}).*
          text = node.definition->op();
    } else {
      changes.back().node = ScopeOfPath(node.path);
      changes.back().*text += ", " + node.definition->op();
    }
  }
}

struct Partners {
  std::map<int, int> of_first;
  std::set<int> in_second;
};

void CompareOperands(const Structure& first, const Structure& second, const Node& a, const Node& b,
                     const Partners& partners, std::vector<GraphChange>& changes) {
  std::multiset<int> expected;
  std::multiset<int> found;
  for (size_t input = 0; input < std::min(a.inputs.size(), b.inputs.size()); ++input) {
    const Node* ours = first.ConstantAt(a, input);
    const Node* theirs = second.ConstantAt(b, input);
    if (ours != nullptr && theirs != nullptr)
      AddIfDifferent(*ours, "attr value", AttrsOf(*ours->definition)["value"],
                     AttrsOf(*theirs->definition)["value"], changes);
    // An input from a node that only one graph has is that node's change.
    const auto partner = partners.of_first.find(SourceOfInput(first.graph, a.inputs[input]));
    const int source = SourceOfInput(second.graph, b.inputs[input]);
    if (partner == partners.of_first.end() || !partners.in_second.contains(source)) continue;
    expected.insert(partner->second);
    found.insert(source);
  }
  if (expected != found)
    changes.push_back({a.path, "inputs", InputsOf(a, first.graph), InputsOf(b, second.graph),
                       a.definition->op()});
}

std::vector<GraphChange> ChangesByStructure(const DefinedGraph& first, const DefinedGraph& second) {
  const Structure ours(first.graph);
  const Structure theirs(second.graph);
  std::vector<std::pair<size_t, size_t>> pairs = Align(ours.keys, theirs.keys);
  Partners partners;
  for (const auto& [i, j] : pairs) {
    partners.of_first[ours.nodes[i]] = theirs.nodes[j];
    partners.in_second.insert(theirs.nodes[j]);
  }
  pairs.emplace_back(ours.nodes.size(), theirs.nodes.size());
  std::vector<GraphChange> changes;
  std::pair<size_t, size_t> next;
  for (const auto& [i, j] : pairs) {
    if (i == next.first + 1 && j == next.second + 1) {
      const Node& replaced = ours.At(next.first);
      AddIfDifferent(replaced, "op", replaced.definition->op(),
                     theirs.At(next.second).definition->op(), changes);
    } else {
      AddLoneNodes(ours, next.first, i, &GraphChange::first, changes);
      AddLoneNodes(theirs, next.second, j, &GraphChange::second, changes);
    }
    if (i == ours.nodes.size()) break;
    // One Keras lists the axes of a Squeeze, and another leaves them to the shape.
    const std::string& op = ours.At(i).definition->op();
    if (op == theirs.At(j).definition->op() && op != "Squeeze")
      CompareAttrs(ours.At(i), theirs.At(j), first, second, changes);
    CompareOperands(ours, theirs, ours.At(i), theirs.At(j), partners, changes);
    next = {i + 1, j + 1};
  }
  return changes;
}

}  // namespace

std::vector<GraphChange> FindGraphChanges(const DefinedGraph& first, const DefinedGraph& second,
                                          MatchNodes match) {
  const auto path_of = [](const auto& entry) { return entry.first; };
  const bool have_same_names =
      std::ranges::equal(OpsByPath(first.graph), OpsByPath(second.graph), {}, path_of, path_of);
  return match == MatchNodes::kByName || have_same_names ? ChangesByName(first, second)
                                                         : ChangesByStructure(first, second);
}

}  // namespace tfreplay
