// Lists the random ops of a call that a transplant replaces.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "graph/flat_graph.h"

namespace tfreplay {

struct CallDraws {
  std::vector<std::string> nodes;  // As DrawName gives them, in the order of their making.
  bool has_loop = false;           // One of them runs in a loop.
  // An op that applies the same draw to the same data more than once, or nothing.
  std::string repeated;
};

// `function` is empty for a node that is in none.
std::string DrawName(std::string_view function, const tf::NodeDef& node);
std::string DrawName(const FlatGraph::Node& node);

struct NodeFacts {
  // Its value comes from the call's data or weights, and goes on to a result.
  bool has_data = false;
  // For each variable that it takes, the nodes that update it. One variable has one address.
  std::vector<const std::set<int>*> updates;
};
using FactsOf = std::function<NodeFacts(int node)>;

// `draws` are the random nodes of `flat`, which was made from `graph`.
CallDraws ListDraws(const Graph& graph, const FlatGraph& flat, const std::vector<int>& draws,
                    const FactsOf& facts_of);

}  // namespace tfreplay
