#include "core/op_names.h"

#include <algorithm>

namespace tfreplay {
namespace {

bool WritesSummary(std::string_view op) {
  return op == "ImportEvent" || (op.starts_with("Write") && op.ends_with("Summary"));
}

}  // namespace

bool IsOneOf(std::string_view op, OpNames families) {
  constexpr std::string_view kExperimental = "Experimental";
  if (op.starts_with(kExperimental)) op.remove_prefix(kExperimental.size());
  if (op.size() > 2 && op[op.size() - 2] == 'V' && op.back() >= '1' && op.back() <= '9')
    op.remove_suffix(2);
  return std::ranges::find(families, op) != families.end();
}

bool StartsWithOneOf(std::string_view op, OpNames prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return op.starts_with(prefix); });
}

bool OnlyReads(std::string_view op) {
  // Nothing in a graph reads a summary back.
  if (op == "FlushSummaryWriter" || (op.starts_with("Write") && op.ends_with("Summary")))
    return true;
  return IsOneOf(
      op, {"ReadVariableOp", "_ReadVariablesOp", "ResourceGather", "ResourceGatherNd",
           "VariableShape", "VarIsInitializedOp", "IsVariableInitialized", "DisableCopyOnRead",
           "LookupTableFind", "LookupTableSize", "LookupTableExport", "QueueSize", "QueueIsClosed",
           "IteratorToStringHandle", "IteratorGetDevice", "SerializeIterator",
           "ReaderNumRecordsProduced", "ReaderNumWorkUnitsCompleted", "BoostedTreesPredict"});
}

bool OnlyRearranges(std::string_view op) {
  return op == "Identity" || op == "Reshape" || op == "Transpose" || op == "Squeeze" ||
         op == "ExpandDims";
}

bool SharesMemory(std::string_view op) {
  return IsOneOf(op, {"Reshape", "Squeeze", "ExpandDims", "StopGradient", "PreventGradient",
                      "Bitcast", "EnsureShape"});
}

bool MayShareMemory(std::string_view op) {
  return IsOneOf(op, {"Slice", "StridedSlice", "Split", "SplitV", "Unpack", "Pack", "Transpose",
                      "AddN", "Sum", "Mean", "Max", "Min", "Tile", "BroadcastTo", "CheckNumerics"});
}

bool IsWorkspaceOutput(std::string_view op, int slot) {
  const bool is_onednn = op.starts_with("_Mkl");
  for (const std::string_view prefix : {"_", "Mkl", "Native"}) {
    if (op.starts_with(prefix)) op.remove_prefix(prefix.size());
  }
  if (IsOneOf(op, {"FusedBatchNorm", "FusedBatchNormEx", "CudnnRNN"})) return slot >= 3;
  // The gradient's last two outputs are never filled in.
  if (IsOneOf(op, {"FusedBatchNormGrad", "FusedBatchNormGradEx"})) return slot == 3 || slot == 4;
  return is_onednn && slot == 1 && IsOneOf(op, {"MaxPool", "MaxPool3D", "LRN"});
}

bool DrivesPipeline(std::string_view op) {
  return OutsideKindOf(op) == OutsideKind::kIterator ||
         IsOneOf(op, {"MakeIterator", "MultiDeviceIteratorInit"});
}

bool IsPipelineStage(std::string_view op) {
  if (op.find('_') != std::string_view::npos) return false;  // A function, named by its user.
  return (op.find("Dataset") != std::string_view::npos && op != "ReduceDataset" &&
          !op.starts_with("RegisterDataset")) ||
         op == "OneShotIterator" || op.ends_with("SeedGenerator");
}

bool MakesMutableTable(std::string_view op) {
  return StartsWithOneOf(op, {"MutableHashTable", "MutableDenseHashTable", "AnonymousMutable"});
}

bool MakesFixedTable(std::string_view op) {
  return IsOneOf(op, {"HashTable", "AnonymousHashTable"});
}

bool IsCollective(std::string_view op) {
  return IsOneOf(op, {"CollectiveReduce", "CollectiveGather", "CollectiveBcastSend",
                      "CollectiveBcastRecv", "CollectiveAllToAll", "CollectiveReduceScatter"});
}

bool NeedsNetwork(std::string_view op) {
  return IsOneOf(op, {"Rpc", "TryRpc", "RpcClient", "RpcCall", "RpcServer", "DistributedSave",
                      "CheckPreemption"});
}

OutsideKind OutsideKindOf(std::string_view op, SeedAttrs seeds) {
  using enum OutsideKind;
  if (IsOneOf(op, {"PyFunc", "PyFuncStateless", "EagerPyFunc"})) return kPython;
  if (StartsWithOneOf(op, {"IteratorGetNext", "MultiDeviceIteratorGetNext", "SerializeIterator",
                           "DeserializeIterator"}))
    return kIterator;
  if (IsOneOf(op, {"ReduceDataset", "DatasetToSingleElement"})) return kReduction;
  if (WritesSummary(op) || WritesDataset(op) || FeedsDataset(op) || op == kSavedElement ||
      WritesCheckpoint(op) || IsOneOf(op, {"Print", "WriteFile"}))
    return kWritten;
  if (IsOneOf(op, {"RegisterDataset"})) return kService;
  if (IsOneOf(op, {"Timestamp", "NonDeterministicInts"})) return kReading;
  if (op != "Barrier" &&
      StartsWithOneOf(
          op, {"Queue", "Reader", "Barrier", "Stage", "Unstage", "MapStage", "MapUnstage",
               "MapPeek", "MapSize", "MapIncompleteSize", "MapClear", "OrderedMap", "Accumulator",
               "ResourceAccumulator", "SparseAccumulator"})) {
    return kQueue;
  }
  // These ops take their seeds as inputs, and draw random ones if both are zero. Other stages, such
  // as RandomDataset, draw theirs later, where no tap sees it. For those a replay substitutes the
  // iterator's elements.
  if (IsOneOf(op, {"ShuffleDataset", "ShuffleAndRepeatDataset", "AnonymousSeedGenerator",
                   "AnonymousRandomSeedGenerator"})) {
    return kDraws;
  }
  if (op == "NegTrain") return kDraws;  // It has no attrs for seeds.
  // These two ops seed themselves when their kernel or resource is made, so no run has draws to
  // record.
  if (seeds == SeedAttrs::kAbsent || IsOneOf(op, {"RandomShuffleQueue", "Skipgram"})) return kNone;
  return seeds == SeedAttrs::kSet ? kSeededDraws : kDraws;
}

bool FeedsDataset(std::string_view op) {
  // The first versions of these two take a reference, which a tap cannot read.
  if (op == "LookupTableImportV2" || op == "InitializeTableV2") return true;
  if (IsOneOf(op, {"RangeDataset", "TakeDataset", "SkipDataset", "RepeatDataset", "ShardDataset",
                   "BatchDataset", "ParallelBatchDataset", "PaddedBatchDataset", "WindowDataset",
                   "TakeWhileDataset", "GroupByWindowDataset"}))
    return true;
  return IsOneOf(op,
                 {"TensorDataset", "TensorSliceDataset", "SparseTensorSliceDataset", "MapDataset",
                  "ParallelMapDataset", "MapAndBatchDataset", "FilterDataset", "FlatMapDataset",
                  "InterleaveDataset", "ParallelInterleaveDataset", "ScanDataset"});
}

bool BoundsInvocation(std::string_view op) {
  if (op == "_ReadVariablesOp") return true;
  if (op.find('_') != std::string_view::npos || CallsFunction(op)) return false;
  return IsPipelineStage(op) || DrivesPipeline(op) || ReadsFiles(op) || OnlyReads(op) ||
         OutsideKindOf(op) == OutsideKind::kWritten || op.ends_with("VariableOp") ||
         StartsWithOneOf(op, {"Resource", "LookupTable", "InitializeTable", "Rng", "Stateful",
                              "RaggedTensorToVariant", "Iterator", "MultiDeviceIterator",
                              "DeleteIterator", "Mutex", "ConsumeMutexLock"}) ||
         IsOneOf(op, {"ReduceDataset", "SerializeSparse", "SerializeManySparse",
                      "OptionalFromValue", "TensorListFromTensor"});
}

bool CallsFunction(std::string_view op) {
  return IsOneOf(op, {"PartitionedCall", "StatefulPartitionedCall", "If", "StatelessIf", "While",
                      "StatelessWhile", "Case", "StatelessCase"});
}

std::optional<int> FirstHandedOutInput(std::string_view op) {
  if (WritesSummary(op)) return 1;
  if (WritesCheckpoint(op)) return op == "Save" ? 2 : 3;
  if (const OutsideKind kind = OutsideKindOf(op);
      kind == OutsideKind::kPython || kind == OutsideKind::kWritten || IsCollective(op) ||
      IsOneOf(op, {"Stage", "MapStage", "OrderedMapStage"}))
    return 0;
  if (StartsWithOneOf(op, {"QueueEnqueue", "BarrierInsertMany"}) ||
      op.ends_with("AccumulatorApplyGradient"))
    return 1;
  return std::nullopt;
}

bool ReadsFiles(std::string_view op) {
  return StreamsFiles(op) ||
         IsOneOf(op, {"Restore", "RestoreSlice", "MergeV2Checkpoints", "ReadFile",
                      "InitializeTableFromTextFile", "LoadAndRemapMatrix", "GenerateVocabRemapping",
                      "ImmutableConst", "Skipgram"});
}

bool StreamsFiles(std::string_view op) {
  return IsOneOf(op, {"MatchingFiles", "MatchingFilesDataset", "TextLineDataset", "TFRecordDataset",
                      "FixedLengthRecordDataset", "CSVDataset", "SqlDataset", "LMDBDataset",
                      "LoadDataset", "SnapshotDataset", "SnapshotChunkDataset",
                      "SnapshotDatasetReader", "ListSnapshotChunksDataset", "CacheDataset",
                      "ReaderRead", "ReaderReadUpTo", "RecordInput"});
}

}  // namespace tfreplay
