#include "hook/stateless_ops.h"

#include "core/op_names.h"
#include "core/state_ops.h"
#include "hook/eager_functions.h"
#include "hook/handle_ops.h"

namespace tfreplay::hook {
namespace {

// TensorFlow marks these as stateful, or they take a handle.
bool IsHarmless(std::string_view op) {
  return CallsFunction(op) || OnlyForwards(op) || OutsideKindOf(op) == OutsideKind::kPython ||
         OutsideKindOf(op) == OutsideKind::kReading ||
         StartsWithOneOf(op, {"StatelessRandom", "TensorArray", "Stack"}) ||
         IsOneOf(op, {"Variable", "VarHandleOp", "HashTable", "MutableHashTable",
                      "MutableHashTableOfTensors", "ReadVariableOp", "ResourceGather",
                      "ResourceGatherNd", "VariableShape", "VarIsInitializedOp",
                      "IsVariableInitialized", "LookupTableFind", "LookupTableSize", "Assert",
                      "CheckNumerics", "Einsum"});
}

}  // namespace

bool LeavesStateAlone(const abi::NodeView& node) {
  if (IsHarmless(node.op)) return true;
  // The recorder would still bundle the files, and so wait for the disk.
  if (ReadsFiles(node.op) || IsPipelineStage(node.op) || TakesHandle(node)) return false;
  // These count the classes that they have seen.
  if (IsOneOf(node.op, {"LearnedUnigramCandidateSampler", "ThreadUnsafeUnigramCandidateSampler"}))
    return false;
  if (node.attrs.contains("seed2"))
    return !HasSeed(node) && OutsideKindOf(node.op, SeedAttrs::kZero) == OutsideKind::kDraws;
  return OutsideKindOf(node.op) == OutsideKind::kNone && !IsMarkedStateful(node.op);
}

}  // namespace tfreplay::hook
