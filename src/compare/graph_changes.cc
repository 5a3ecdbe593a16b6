#include "compare/graph_changes.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "base/text.h"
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

void CompareNodes(const Node& a, const Node& b, const DefinedGraph& first,
                  const DefinedGraph& second, std::vector<GraphChange>& changes) {
  const auto add = [&](const std::string& what, const std::string& x, const std::string& y) {
    if (x != y) changes.push_back({a.path, what, x, y});
  };
  const std::string& op = a.definition->op();
  add("op", op, b.definition->op());
  add("inputs", InputsOf(a, first.graph), InputsOf(b, second.graph));
  if (op != b.definition->op()) return;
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
    add("attr " + name, ours.try_emplace(name, fallback).first->second,
        theirs.try_emplace(name, fallback).first->second);
  }
}

bool IsOp(const Node& node) { return node.kind == FlatGraph::Kind::kOp; }

}  // namespace

std::vector<GraphChange> FindGraphChanges(const DefinedGraph& first, const DefinedGraph& second) {
  std::map<std::string_view, const Node*> unmatched;
  for (const Node& node : second.graph.nodes) {
    if (IsOp(node)) unmatched[node.path] = &node;
  }
  std::vector<GraphChange> changes;
  for (const Node& node : first.graph.nodes) {
    if (!IsOp(node)) continue;
    if (const auto other = unmatched.extract(node.path)) {
      CompareNodes(node, *other.mapped(), first, second, changes);
    } else {
      changes.push_back({node.path, "node", node.definition->op(), ""});
    }
  }
  for (const auto& [path, node] : unmatched)
    changes.push_back({node->path, "node", "", node->definition->op()});
  return changes;
}

}  // namespace tfreplay
