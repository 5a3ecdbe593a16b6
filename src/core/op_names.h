// What is known of ops by their names alone. The hook, the worker and the analysis of graphs must
// agree on it.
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

// It takes a handle, and leaves that state as it is.
bool OnlyReads(std::string_view op);
bool ReadsFiles(std::string_view op);
// It lists folders, or opens files long after it has run.
bool StreamsFiles(std::string_view op);
// It makes or advances an iterator, and so runs a dataset's functions.
bool DrivesPipeline(std::string_view op);
// It is part of a dataset, and its functions run whenever an iterator's threads get to them.
bool IsPipelineStage(std::string_view op);
// A table that can be emptied and filled again from its keys and values.
bool MakesMutableTable(std::string_view op);
// Such a table exports its empty buckets too, which cannot be looked up, so it is never compared.
inline bool MakesDenseTable(std::string_view op) {
  return op.find("DenseHashTable") != std::string_view::npos;
}

enum class SeedAttrs { kAbsent, kZero, kSet };
OutsideKind OutsideKindOf(std::string_view op, SeedAttrs seeds = SeedAttrs::kAbsent);

// From which input on the op hands tensors to the outside, if it does.
std::optional<int> FirstHandedOutInput(std::string_view op);

}  // namespace tfreplay
