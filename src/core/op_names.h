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
// A dense table exports its empty buckets too, and those keys cannot be looked up. So a replay
// never compares such a table.
inline bool MakesDenseTable(std::string_view op) {
  return op.find("DenseHashTable") != std::string_view::npos;
}

// Whether a node has the attrs `seed` and `seed2`, and whether either is other than zero.
enum class SeedAttrs { kAbsent, kZero, kSet };
// What the op takes from outside its graph, or kNone.
OutsideKind OutsideKindOf(std::string_view op, SeedAttrs seeds = SeedAttrs::kAbsent);

// Some ops pass their inputs out of the graph, to Python or to a queue. Returns the index of the
// first such input, or nothing for any other op.
std::optional<int> FirstHandedOutInput(std::string_view op);

}  // namespace tfreplay
