#include "pairing/op_classes.h"

#include "core/dtype.h"
#include "core/op_names.h"
#include "proto/graph.pb.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

int64_t CountOf(const Tensor* list) {
  return list != nullptr && list->has_value() ? list->element_count() : 0;
}

// `list` has a number for each axis.
bool HasLaterAxisOtherThan(const Tensor* list, int usual) {
  for (int64_t axis = 1; axis < CountOf(list); ++axis) {
    if (PartAt(*list, axis) != usual) return true;
  }
  return false;
}

bool SlicesColumns(const tf::NodeDef& node, const Tensor* strides) {
  const auto mask = [&](const char* name) {
    const tf::AttrValue* value = FindAttr(node, name);
    return value != nullptr ? static_cast<uint64_t>(value->i()) : 0;
  };
  const uint64_t whole =
      (mask("begin_mask") & mask("end_mask")) | mask("ellipsis_mask") | mask("new_axis_mask");
  const uint64_t axes = (uint64_t{1} << std::min<int64_t>(CountOf(strides), 63)) - 1;
  // The lowest bit is for the rows.
  return ((axes & ~whole) | mask("shrink_axis_mask")) > 1 || HasLaterAxisOtherThan(strides, 1);
}

}  // namespace

bool UsesOnlyShapes(std::string_view op) {
  return IsOneOf(op, {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike", "VariableShape",
                      "VarIsInitializedOp", "IsVariableInitialized", "BroadcastGradientArgs"});
}

bool OnlyMoves(std::string_view op) {
  return OnlyRearranges(op) || SharesMemory(op) || UsesOnlyShapes(op) || IsPipelineStage(op) ||
         DrivesPipeline(op) || WritesCheckpoint(op) ||
         StartsWithOneOf(op, {"Optional", "TensorList", "Anonymous", "Delete", "Destroy"}) ||
         IsOneOf(op, {"Const",
                      "Placeholder",
                      "NoOp",
                      "IdentityN",
                      "Cast",
                      "Pack",
                      "Unpack",
                      "Concat",
                      "Slice",
                      "StridedSlice",
                      "Split",
                      "SplitV",
                      "Gather",
                      "Range",
                      "Fill",
                      "Tile",
                      "BroadcastTo",
                      "RandomShuffle",
                      "Assert",
                      "VarHandleOp",
                      "Variable",
                      "ReadVariableOp",
                      "DisableCopyOnRead",
                      "AssignVariableOp",
                      "Assign",
                      "Restore",
                      "HashTable",
                      "LookupTableImport",
                      "_EagerConst"});
}

bool SelectsOrConverts(const tf::NodeDef& node, std::span<const Tensor* const> inputs) {
  if ((node.op() == "GatherV2" || node.op() == "SplitV") && inputs.size() == 3)
    return CountOf(inputs[2]) == 1 && PartAt(*inputs[2], 0) != 0;
  if (node.op() == "Slice" && inputs.size() == 3)
    return HasLaterAxisOtherThan(inputs[1], 0) || HasLaterAxisOtherThan(inputs[2], -1);
  if (node.op() == "StridedSlice" && inputs.size() == 4) return SlicesColumns(node, inputs[3]);
  const tf::AttrValue* from = FindAttr(node, "SrcT");
  const tf::AttrValue* to = FindAttr(node, "DstT");
  if (node.op() != "Cast" || from == nullptr || to == nullptr) return false;
  const auto target = static_cast<DType>(to->type());
  return IsFloating(static_cast<DType>(from->type())) &&
         (!IsFloating(target) || target == DType::kFloat64);
}

bool IsElementwise(std::string_view op) {
  return IsOneOf(
      op,
      {"Add",          "AddN",       "Sub",        "Mul",       "MulNoNan", "Div",       "RealDiv",
       "DivNoNan",     "Neg",        "Reciprocal", "Square",    "Sqrt",     "Rsqrt",     "Pow",
       "Exp",          "Log",        "Abs",        "Sign",      "Maximum",  "Minimum",   "Select",
       "FloorMod",     "IsFinite",   "Equal",      "NotEqual",  "Less",     "LessEqual", "Greater",
       "GreaterEqual", "LogicalAnd", "LogicalOr",  "LogicalNot"});
}

bool DrawsNumbers(std::string_view op) {
  if (op.find('_') != std::string_view::npos || op.find("GetKey") != std::string_view::npos ||
      op.ends_with("GetAlg") || op.ends_with("Grad"))
    return false;
  return op.find("Random") != std::string_view::npos ||
         op.find("TruncatedNormal") != std::string_view::npos || op.ends_with("Multinomial") ||
         op.ends_with("CandidateSampler") || op.find("SampleDistorted") != std::string_view::npos ||
         (op.starts_with("Stateful") && !CallsFunction(op));
}

bool BringsData(std::string_view op) {
  const OutsideKind kind = OutsideKindOf(op);
  return op.find("IteratorGetNext") != std::string_view::npos || kind == OutsideKind::kPython ||
         kind == OutsideKind::kQueue;
}

std::vector<int> InputsFirst(const FlatGraph& graph) {
  std::vector<int> order;
  std::vector<bool> is_entered(graph.nodes.size());
  std::vector<std::pair<int, size_t>> stack;
  const auto enter = [&](int node) {
    if (node == FlatGraph::kNone || is_entered[node]) return;
    is_entered[node] = true;
    stack.emplace_back(node, 0);
  };
  const auto walk_from = [&](int start) {
    for (enter(start); !stack.empty();) {
      const int node = stack.back().first;
      const std::vector<FlatGraph::Edge>& inputs = graph.nodes[node].inputs;
      if (const size_t next = stack.back().second++; next < inputs.size()) {
        enter(graph.Follow(inputs[next]).node);
      } else {
        order.push_back(node);
        stack.pop_back();
      }
    }
  };
  for (const FlatGraph::Edge output : graph.outputs) walk_from(graph.Follow(output).node);
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    if (graph.nodes[node].kind != FlatGraph::Kind::kForward) walk_from(node);
  }
  return order;
}

}  // namespace tfreplay
