// Lists how the graphs of two calls differ, considering only the nodes that those calls need.
#pragma once

#include <string>
#include <vector>

#include "graph/flat_graph.h"

namespace tfreplay {

struct GraphChange {
  std::string node;
  std::string what;   // "node", "op", "inputs", or "attr NAME".
  std::string first;  // Empty where that side has none.
  std::string second;
  std::string op;  // Of that node.

  bool operator==(const GraphChange&) const = default;
};

struct DefinedGraph {
  const FlatGraph& graph;
  const OpTable& ops;  // For the defaults of attrs.
};

// A Session's nodes are known by their names, and a function's names are Keras's own choice.
enum class MatchNodes { kByName, kByStructure };

// In the first graph's order, and then those that only the second has. Graphs that have the same
// names are always matched by them. By structure, a run of nodes in one scope that only one graph
// has is one change.
std::vector<GraphChange> FindGraphChanges(const DefinedGraph& first, const DefinedGraph& second,
                                          MatchNodes match);

}  // namespace tfreplay
