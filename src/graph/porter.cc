#include "graph/porter.h"

#include <algorithm>

#include "core/op_names.h"
#include "graph/call_depth.h"
#include "graph/op_roles.h"
#include "graph/tensor_name.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

// New attrs are almost always added with a default of this sort.
bool IsBlank(const tf::AttrValue& value) {
  const bool scalar_is_blank = value.s().empty() && value.i() == 0 && value.f() == 0 && !value.b();
  return scalar_is_blank && value.list().ByteSizeLong() == 0 && value.type() == tf::DT_INVALID &&
         !value.has_shape() && !value.has_tensor() && !value.has_func();
}

bool OnlyDescribes(const std::string& attr) { return attr == "debug_name" || attr == "metadata"; }

bool Allows(const tf::OpDef::AttrDef& attr, const tf::AttrValue& value) {
  const auto& allowed = attr.allowed_values().list().type();
  return value.type() == tf::DT_INVALID || allowed.empty() ||
         std::ranges::find(allowed, value.type()) != allowed.end();
}

template <typename Map>
const Obstacle* FindIn(const Map& obstacles, std::string_view name) {
  const auto found = obstacles.find(std::string(name));
  return found != obstacles.end() ? &found->second : nullptr;
}

}  // namespace

std::string Obstacle::Description() const {
  switch (kind) {
    case Kind::kPython:
      return "cannot call the program's Python code";
    case Kind::kMissingOp:
      return "has no op " + op;
    case Kind::kUnknownAttr:
      return "has no attr " + detail + " on the op " + op;
    case Kind::kUnsupportedType:
      return "does not take " + detail + " in the op " + op;
  }
  return "";
}

Porter::Result Porter::Port(tf::GraphDef& part) {
  CheckDepthOfCalls(part.library());
  Result result;
  if (part.has_library()) PortFunctions(*part.mutable_library(), result);
  for (tf::NodeDef& node : *part.mutable_node()) {
    if (const auto obstacle = PortNode(node, result)) {
      result.obstacles.push_back(*obstacle);
      removed_.emplace(node.name(), *obstacle);
    } else if (const Obstacle* inherited = ObstacleInCallees(node)) {
      removed_.emplace(node.name(), *inherited);
    }
  }
  if (!removed_.empty()) {
    RemoveDependents(part);
    result.changed = true;
  }
  return result;
}

std::optional<Obstacle> Porter::PortOp(tf::NodeDef& op, Result& result) const {
  if (const Obstacle* inherited = ObstacleInCallees(op)) return *inherited;
  return PortNode(op, result);
}

void Porter::RemoveFunction(const std::string& name) {
  functions_.erase(name);
  broken_functions_.erase(name);
}

std::optional<Obstacle> Porter::PortNode(tf::NodeDef& node, Result& result) const {
  using enum Obstacle::Kind;
  if (python_ == Python::kLacking && OutsideKindOf(node.op()) == OutsideKind::kPython)
    return Obstacle{kPython, node.name(), node.op(), ""};
  if (functions_.contains(node.op())) return std::nullopt;
  const tf::OpDef* op = here_.Find(node.op());
  // Internal ops are registered, but some versions leave them out of their list.
  if (op == nullptr && node.op().starts_with('_')) return std::nullopt;
  if (op == nullptr) return Obstacle{kMissingOp, node.name(), node.op(), ""};

  const tf::OpDef* recorded_op = recorded_.Find(node.op());
  std::vector<std::string> unknown;
  for (const auto& [name, value] : node.attr()) {
    if (const auto* attr = FindAttrDef(*op, name)) {
      // Where the op's old definition is at hand, a type that it never took is the program's fault.
      const auto* old_attr = recorded_op != nullptr ? FindAttrDef(*recorded_op, name) : nullptr;
      if (!Allows(*attr, value) && (old_attr == nullptr || Allows(*old_attr, value))) {
        return Obstacle{kUnsupportedType, node.name(), node.op(),
                        DTypeName(static_cast<DType>(value.type()))};
      }
    } else if (!name.starts_with('_')) {
      unknown.push_back(name);
    }
  }
  for (const std::string& name : unknown) {
    const tf::AttrValue& value = node.attr().at(name);
    const auto* attr = recorded_op != nullptr ? FindAttrDef(*recorded_op, name) : nullptr;
    if (recorded_op != nullptr && attr == nullptr && unknown_attrs_ == UnknownAttrs::kIgnored)
      continue;
    const bool is_default =
        attr != nullptr ? attr->default_value().SerializeAsString() == value.SerializeAsString()
                        : IsBlank(value);
    if (!is_default && !OnlyDescribes(name)) {
      if (unknown_attrs_ == UnknownAttrs::kRefused)
        return Obstacle{kUnknownAttr, node.name(), node.op(), name};
      result.dropped_attrs.insert(node.op() + "." + name);
    }
    node.mutable_attr()->erase(name);
    result.changed = true;
  }
  return std::nullopt;
}

void Porter::PortFunctions(tf::FunctionDefLibrary& library, Result& result) {
  for (const tf::FunctionDef& function : library.function())
    functions_.insert(function.signature().name());
  for (tf::FunctionDef& function : *library.mutable_function()) {
    for (tf::NodeDef& node : *function.mutable_node_def()) {
      if (const auto obstacle = PortNode(node, result)) {
        result.obstacles.push_back(*obstacle);
        broken_functions_.emplace(function.signature().name(), *obstacle);
      }
    }
  }
  for (size_t known = 0; known != broken_functions_.size();) {
    known = broken_functions_.size();
    for (const tf::FunctionDef& function : library.function()) {
      for (const tf::NodeDef& node : function.node_def()) {
        if (const Obstacle* obstacle = ObstacleInCallees(node))
          broken_functions_.emplace(function.signature().name(), *obstacle);
      }
    }
  }
}

const Obstacle* Porter::ObstacleInCallees(const tf::NodeDef& node) const {
  if (broken_functions_.empty()) return nullptr;
  for (const std::string_view name : CalleeNames(node)) {
    if (const Obstacle* obstacle = FindIn(broken_functions_, name)) return obstacle;
  }
  return nullptr;
}

void Porter::RemoveDependents(tf::GraphDef& part) {
  std::unordered_multimap<std::string_view, const tf::NodeDef*> consumers;
  for (const tf::NodeDef& node : part.node()) {
    for (const std::string& input : node.input())
      consumers.emplace(TensorName::Parse(input).node, &node);
  }
  std::vector<std::string> open;
  for (const auto& [name, obstacle] : removed_) open.push_back(name);
  while (!open.empty()) {
    const std::string name = std::move(open.back());
    open.pop_back();
    for (auto [entry, last] = consumers.equal_range(name); entry != last; ++entry) {
      if (removed_.emplace(entry->second->name(), removed_.at(name)).second)
        open.push_back(entry->second->name());
    }
  }
  auto& nodes = *part.mutable_node();
  nodes.erase(std::remove_if(nodes.begin(), nodes.end(),
                             [&](const auto& node) { return removed_.contains(node.name()); }),
              nodes.end());

  constexpr size_t kColocationPrefix = std::string_view("loc:@").size();
  for (tf::NodeDef& node : nodes) {
    const tf::AttrValue* colocation = FindAttr(node, "_class");
    const auto is_removed = [&](const std::string& group) {
      return group.size() > kColocationPrefix && removed_.contains(group.substr(kColocationPrefix));
    };
    if (colocation != nullptr && std::ranges::any_of(colocation->list().s(), is_removed))
      node.mutable_attr()->erase("_class");
  }
}

const Obstacle* Porter::ObstacleTo(const Signature& signature) const {
  std::vector<std::string> names;
  for (const auto* list : {&signature.fetches, &signature.targets, &signature.feeds}) {
    names.insert(names.end(), list->begin(), list->end());
  }
  for (const auto& [from, to] : signature.connections) names.insert(names.end(), {from, to});
  for (const std::string& name : names) {
    if (const Obstacle* obstacle = FindIn(removed_, TensorName::Parse(name).node)) return obstacle;
  }
  return nullptr;
}

}  // namespace tfreplay
