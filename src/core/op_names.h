// Classifies ops by their names alone. The hook, the worker and the analysis of graphs must agree
// on these answers, so they all take them from here.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "tfreplay/outside_value.h"

namespace tfreplay {

using OpNames = std::initializer_list<std::string_view>;

// "FooV2" and "ExperimentalFoo" count as "Foo".
bool IsOneOf(std::string_view op, OpNames families);
bool StartsWithOneOf(std::string_view op, OpNames prefixes);

// Whether the op takes a resource or a reference, and does not change what is behind it.
bool OnlyReads(std::string_view op);
// Whether the op's output holds its first input's elements, and at most arranges them anew.
bool OnlyRearranges(std::string_view op);
// Whether the op's output is always its input's memory, and the op never looks at the elements.
bool SharesMemory(std::string_view op);
// Whether the op's output is its input's memory if there is nothing to compute, as for a slice of
// whole rows.
bool MayShareMemory(std::string_view op);
// Whether only the op's own gradient kernel reads this output. See graph/workspaces.h.
bool IsWorkspaceOutput(std::string_view op, int slot);
bool ReadsFiles(std::string_view op);
// Whether the op lists folders, or opens files long after it has run, as a dataset does.
bool StreamsFiles(std::string_view op);
// Whether the op initialises or advances an iterator, and so runs a dataset's functions.
bool DrivesPipeline(std::string_view op);
// Whether the op is a stage of a tf.data pipeline. Its functions run later, on an iterator's
// threads.
bool IsPipelineStage(std::string_view op);
// Whether the op makes a table that can be emptied, and filled again from its keys and values.
bool MakesMutableTable(std::string_view op);
// A fixed table is filled once, as from a vocabulary file.
bool MakesFixedTable(std::string_view op);
inline bool MakesTable(std::string_view op) { return MakesMutableTable(op) || MakesFixedTable(op); }
// A dense table exports its empty buckets too, and those keys cannot be looked up. So a replay
// compares such a table by its export.
inline bool MakesDenseTable(std::string_view op) {
  return op.find("DenseHashTable") != std::string_view::npos;
}

// Whether the op exchanges a tensor with the other members of a group. They may be threads of this
// process, so such an op takes values from outside only in a cluster.
bool IsCollective(std::string_view op);
// Whether the op is the stage of a pipeline that takes its elements from the tf.data service.
inline bool ReadsDataService(std::string_view op) { return IsOneOf(op, {"DataServiceDataset"}); }
// Whether the op talks to another process, and no recorded value stands in for the answer.
bool NeedsNetwork(std::string_view op);

// Whether a node has the attrs `seed` and `seed2`, and whether either is other than zero.
enum class SeedAttrs { kAbsent, kZero, kSet };
// What the op takes from outside its graph, or kNone.
OutsideKind OutsideKindOf(std::string_view op, SeedAttrs seeds = SeedAttrs::kAbsent);

// Dataset.save. Its elements are recorded as the inputs of an op of their own, which no graph has.
constexpr std::string_view kSaveDataset = "SaveDataset";
constexpr std::string_view kSavedElement = "SavedElement";
// Whether the op writes a whole dataset to files.
inline bool WritesDataset(std::string_view op) {
  return op == kSaveDataset || IsOneOf(op, {"DatasetToTFRecord"});
}

inline bool WritesCheckpoint(std::string_view op) { return IsOneOf(op, {"Save", "SaveSlices"}); }

// Whether the op's inputs shape a dataset, so that recorded elements would hide a change in them.
// They are its elements, its sizes, a function's captured inputs, or a table that one may look up.
bool FeedsDataset(std::string_view op);
// Whether this is the function that AutoGraph makes of the body of `for element in dataset`.
inline bool IsLoopBody(std::string_view function) {
  return function.find("scan_body") != std::string_view::npos;
}

// Whether tf.data made this function, to fetch elements from another device. It computes nothing.
inline bool FetchesFromDevice(std::string_view function) {
  return function.find("_remote_init_func") != std::string_view::npos ||
         function.find("_remote_next_func") != std::string_view::npos ||
         function.find("_remote_finalize_func") != std::string_view::npos;
}

// Whether the op, inside a dataset's function, reaches beyond that invocation: it uses state, a
// file or a dataset, or packs tensors into a variant. When the invocation is replayed, the op's
// inputs are compared, and its recorded outputs stand in.
bool BoundsInvocation(std::string_view op);
// Whether the op runs a function, which may be a step with an id of its own.
bool CallsFunction(std::string_view op);

// Some ops pass their inputs out of the graph: to Python, a queue, a file or the terminal. Returns
// the index of the first such input, or nothing for any other op.
std::optional<int> FirstHandedOutInput(std::string_view op);

}  // namespace tfreplay
