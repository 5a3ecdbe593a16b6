#include "pairing/op_classes.h"

#include "core/dtype.h"
#include "core/op_names.h"
#include "proto/graph.pb.h"
#include "tensor/elements.h"

namespace tfreplay {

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

bool SelectsOrConverts(const tf::NodeDef& node, const Tensor* last_input) {
  if (node.op() == "GatherV2")
    return last_input != nullptr && last_input->has_value() && last_input->element_count() == 1 &&
           PartAt(*last_input, 0) != 0;
  if (const tf::AttrValue* dropped_axes = FindAttr(node, "shrink_axis_mask"))
    return node.op() == "StridedSlice" && dropped_axes->i() > 1;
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
