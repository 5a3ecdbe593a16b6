#include "graph/float64_rules.h"

#include <algorithm>

#include "core/op_names.h"
#include "core/runtime_values.h"
#include "core/state_ops.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

bool IsNarrowFloat(DType dtype) { return Widened(dtype) != dtype; }

DType AtLeastFloat32(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kBfloat16 ? DType::kFloat32 : dtype;
}

void ChangeTypes(tf::AttrValue& value, DType (*change)(DType)) {
  const auto changed = [&](int type) {
    return static_cast<tf::DataType>(change(static_cast<DType>(type)));
  };
  if (value.value_case() == tf::AttrValue::kType) value.set_type(changed(value.type()));
  for (int i = 0; i < value.list().type_size(); ++i)
    value.mutable_list()->set_type(i, changed(value.list().type(i)));
}

// A SavedModel leaves out the attrs that have their default, which is often float32.
void ChangeTypes(tf::NodeDef& node, const tf::OpDef& op, DType (*change)(DType)) {
  for (const tf::OpDef::AttrDef& attr : op.attr()) {
    const tf::AttrValue& value = AttrOrDefault(node, op, attr.name());
    if (std::ranges::none_of(TypesIn(value), IsNarrowFloat)) continue;
    tf::AttrValue changed = value;
    ChangeTypes(changed, change);
    (*node.mutable_attr())[attr.name()] = std::move(changed);
  }
}

bool HasAllowedTypes(const tf::NodeDef& node, const tf::OpDef& op) {
  return std::ranges::all_of(op.attr(), [&](const tf::OpDef::AttrDef& attr) {
    const std::vector<DType> allowed = TypesIn(attr.allowed_values());
    return allowed.empty() ||
           std::ranges::all_of(TypesIn(AttrOrDefault(node, op, attr.name())),
                               [&](DType type) { return std::ranges::count(allowed, type) > 0; });
  });
}

template <typename Predicate>
bool HasPort(const tf::NodeDef& node, const tf::OpDef& op, const Predicate& predicate) {
  return std::ranges::any_of(InputPorts(node, op), predicate) ||
         std::ranges::any_of(OutputPorts(node, op), predicate);
}

// Whether the op makes or uses a variable, a tensor list or the like. All ops on one of those must
// agree on its type.
bool UsesTypedState(const tf::NodeDef& node, const tf::OpDef& op) {
  const std::string& name = node.op();
  if (name.find("Accumulator") != std::string::npos) return false;
  return name.ends_with("VariableOp") ||
         IsOneOf(name, {"VarHandleOp", "_VarHandlesOp", "_ReadVariablesOp", "EmptyTensorList"}) ||
         StartsWithOneOf(name, {"Resource", "TensorArray", "Stack", "TensorList", "TensorMap"}) ||
         HasPort(node, op,
                 [](Port port) { return port.is_reference && IsNarrowFloat(port.dtype); });
}

// A random op draws other numbers in another type.
bool DrawsNumbers(const tf::OpDef& op) {
  return FindAttrDef(op, "seed2") != nullptr ||
         StartsWithOneOf(op.name(), {"Random", "Stateless", "Stateful"});
}

// Whether another type would change more than the rounding of the node's results.
bool MustKeepTypes(const tf::NodeDef& node, const tf::OpDef& op) {
  // A Cast widens a constant exactly, and keeps the graph small. The length of a Range depends on
  // how its quotient is rounded.
  if (IsOneOf(node.op(), {"Const", "HostConst", "ImmutableConst", "Bitcast", "NextAfter", "Range",
                          "RaggedRange"}))
    return true;
  if (DrawsNumbers(op) || OutsideKindOf(node.op()) != OutsideKind::kNone) return true;
  // Text, files, tables, queues, datasets and Optionals hold floats in the program's own types.
  return node.op() != "IdentityN" && HasPort(node, op, [](Port port) {
           return port.dtype == DType::kString || IsHandle(port.dtype);
         });
}

bool OnlyPassesOn(std::string_view op) { return OnlyForwards(op) || IsOneOf(op, {"Placeholder"}); }

bool HasNarrowFloats(const NodeTypes& types) {
  return std::ranges::any_of(types.inputs, IsNarrowFloat) ||
         std::ranges::any_of(types.outputs, IsNarrowFloat);
}

}  // namespace

DType Widened(DType dtype) {
  if (dtype == DType::kComplex64) return DType::kComplex128;
  return AtLeastFloat32(dtype) == DType::kFloat32 ? DType::kFloat64 : dtype;
}

void WidenTypes(tf::AttrValue& value) { ChangeTypes(value, Widened); }

const tf::OpDef* Float64Rules::DefinitionOf(const tf::NodeDef& node) const {
  return FindDefinition(functions_, ops_, node);
}

NodeTypes Float64Rules::TypesOf(const tf::NodeDef& node) const {
  NodeTypes types;
  const tf::OpDef* op = DefinitionOf(node);
  if (op == nullptr) return types;
  for (const Port port : InputPorts(node, *op)) types.inputs.push_back(port.dtype);
  for (const Port port : OutputPorts(node, *op)) types.outputs.push_back(port.dtype);
  return types;
}

DType Float64Rules::OutputType(const tf::NodeDef* node, int slot) const {
  if (node == nullptr) return DType::kInvalid;
  const std::vector<DType> types = TypesOf(*node).outputs;
  return slot >= 0 && slot < std::ssize(types) ? types[slot] : DType::kInvalid;
}

bool Float64Rules::Calls(const tf::NodeDef& node) const {
  return CallsFunction(node.op()) || functions_.FindFunction(node.op()) != nullptr ||
         IsOneOf(node.op(), {"For", "SymbolicGradient", "BatchFunction", "XlaLaunch"});
}

NodeWidening Float64Rules::Apply(tf::NodeDef& node, Precision around) const {
  using enum NodeWidening::Arithmetic;
  const NodeTypes before = TypesOf(node);
  const tf::OpDef* op = DefinitionOf(node);
  // Recorded values stand in for the variables of a dataset's function that is run by itself.
  if (op == nullptr || FindAttr(node, kInvocationMark) != nullptr) return {before, before};
  if (Calls(node)) {
    if (around == Precision::kOwn) return {before, before};
    ChangeTypes(node, *op, Widened);
    CallFloat64Copies(node);
    NodeTypes after = before;
    for (auto* types : {&after.inputs, &after.outputs})
      std::ranges::transform(*types, types->begin(), Widened);
    return {before, after};
  }
  if (UsesTypedState(node, *op)) {
    ChangeTypes(node, *op, Widened);
    const bool computes = around == Precision::kFloat64 && HasNarrowFloats(before);
    return {before, TypesOf(node), computes ? kWidened : kNone};
  }
  if (around == Precision::kOwn || !HasNarrowFloats(before) || MustKeepTypes(node, *op))
    return {before, before};
  if (!TryTypes(node, *op, Widened)) TryTypes(node, *op, AtLeastFloat32);
  NodeTypes after = TypesOf(node);
  const auto arithmetic = HasNarrowFloats(after) ? kNarrow : kWidened;
  return {before, std::move(after), OnlyPassesOn(node.op()) ? kNone : arithmetic};
}

void Float64Rules::CallFloat64Copies(tf::NodeDef& node) const {
  const auto redirect = [&](tf::NameAttrList& callee) {
    // SymbolicGradient may name an op.
    if (ops_.Find(callee.name()) == nullptr) callee.mutable_name()->append(kFloat64Suffix);
    for (auto& [name, value] : *callee.mutable_attr()) WidenTypes(value);
  };
  if (functions_.FindFunction(node.op()) != nullptr) node.mutable_op()->append(kFloat64Suffix);
  for (auto& [name, value] : *node.mutable_attr()) {
    if (value.has_func()) redirect(*value.mutable_func());
    for (int i = 0; i < value.list().func_size(); ++i)
      redirect(*value.mutable_list()->mutable_func(i));
  }
}

bool Float64Rules::TryTypes(tf::NodeDef& node, const tf::OpDef& op, DType (*change)(DType)) const {
  tf::NodeDef changed = node;
  ChangeTypes(changed, op, change);
  if (!HasAllowedTypes(changed, op) || !kernels_.Runs(changed, op)) return false;
  node = std::move(changed);
  return true;
}

}  // namespace tfreplay
