// Reduces a graph to the ops that do its work, which are alike whichever Keras built it.
#pragma once

#include <vector>

#include "graph/flat_graph.h"

namespace tfreplay {

// The nodes that compute from the call's data or variables, in an order that follows the structure.
std::vector<int> WorkingNodes(const FlatGraph& graph);

// The node behind an input, past those that only forward, read or convert it. kNone if it has none.
int SourceOfInput(const FlatGraph& graph, FlatGraph::Edge input);
// Whether it is a Const op. `node` may be kNone.
bool IsConstantNode(const FlatGraph& graph, int node);

// The first op that makes one row's result depend on the other rows of its batch, or null.
const FlatGraph::Node* FirstToMixRows(const FlatGraph& graph);

}  // namespace tfreplay
