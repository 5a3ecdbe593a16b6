#include "hook/op_habits.h"

#include "core/op_names.h"

namespace tfreplay::hook {
namespace {

bool FindsItsOwnShape(std::string_view op) {
  return op.ends_with("Bincount") || op.ends_with("SetOperation") ||
         StartsWithOneOf(op, {"Where", "Unique", "ListDiff", "DynamicPartition", "Segment",
                              "SparseSegment", "NonMaxSuppression", "StringSplit", "Ragged",
                              "Unicode", "Decode", "ParseTensor", "CTC"});
}

// StopGradient and its kin belong to the forward pass.
bool IsGradient(std::string_view op) {
  return op.find("Backprop") != std::string_view::npos ||
         (op.find("Grad") != std::string_view::npos && !op.ends_with("Gradient"));
}

}  // namespace

OpHabits HabitsOf(std::string_view op) {
  return {
      .reads_variable = op == "ReadVariableOp",
      .converts_argument = IsOneOf(op, {"ReadVariableOp", "Cast"}),
      .takes_only_shape = IsOneOf(op, {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"}),
      .only_rearranges = OnlyRearranges(op),
      .is_identity = op == "Identity",
      .is_gradient = IsGradient(op),
      .takes_sizes = IsOneOf(op, {"Fill", "SplitV", "Pad", "PadV2", "MirrorPad"}),
      .finds_shape = FindsItsOwnShape(op),
      .finds_shapes = op == "DynamicPartition",
      .keeps_scratch = op.starts_with("FusedBatchNorm")};
}

}  // namespace tfreplay::hook
