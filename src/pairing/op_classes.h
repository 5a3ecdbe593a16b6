// Sorts ops by what they do to a model's numbers, which is what pairs two graphs that differ in
// their details.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "graph/flat_graph.h"

namespace tfreplay {

// A tensor of up to this many integers is taken for a shape or a list of axes, and not for data.
constexpr int64_t kLongestShape = 8;

// The op makes no new numbers: it reads, stores, selects, rearranges or converts them.
bool OnlyMoves(std::string_view op);
// Its result tells nothing of its inputs' elements.
bool UsesOnlyShapes(std::string_view op);
// Of the ops that only move: whether this one picks, splits or reverses columns, or casts floats to
// integers or to float64. An input is null if its value is not known.
bool SelectsOrConverts(const tf::NodeDef& node, std::span<const Tensor* const> inputs);
bool IsElementwise(std::string_view op);
// With a seed or without one.
bool DrawsNumbers(std::string_view op);
// Its results come from a dataset, a queue or Python.
bool BringsData(std::string_view op);

// Each node comes after its inputs, but for the edges that close loops. The nodes behind the first
// output come first, so two graphs of one structure get the same order whatever their names.
std::vector<int> InputsFirst(const FlatGraph& graph);

}  // namespace tfreplay
