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

  bool operator==(const GraphChange&) const = default;
};

struct DefinedGraph {
  const FlatGraph& graph;
  const OpTable& ops;  // For the defaults of attrs.
};

// Nodes are matched by name. In the first graph's order, and then those that only the second has.
std::vector<GraphChange> FindGraphChanges(const DefinedGraph& first, const DefinedGraph& second);

}  // namespace tfreplay
