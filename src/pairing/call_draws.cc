#include "pairing/call_draws.h"

#include <algorithm>
#include <map>

#include "graph/loop_finder.h"
#include "pairing/repeated_draws.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

// The positions of the node's callers, from the outermost, and then its own.
std::vector<ptrdiff_t> PlaceOfMaking(const Graph& graph, const FlatGraph& flat, int node) {
  std::vector<ptrdiff_t> place;
  for (; flat.nodes[node].caller != FlatGraph::kNone; node = flat.nodes[node].caller)
    place.push_back(node);
  place.push_back(node);
  // A Session's nodes are flattened in the order in which its fetches need them.
  const auto in_graph = std::ranges::find(graph.nodes(), flat.nodes[node].definition,
                                          [](const auto& one) { return one.get(); });
  place.push_back(in_graph - graph.nodes().begin());
  std::ranges::reverse(place);
  return place;
}

}  // namespace

std::string DrawName(std::string_view function, const tf::NodeDef& node) {
  return std::string(function) + "/" + node.name();
}

std::string DrawName(const FlatGraph::Node& node) {
  return DrawName(node.function != nullptr ? node.function->signature().name() : "",
                  *node.definition);
}

CallDraws ListDraws(const Graph& graph, const FlatGraph& flat, const std::vector<int>& draws,
                    const FactsOf& facts_of) {
  std::map<std::vector<ptrdiff_t>, int> in_order;
  for (const int node : draws) in_order[PlaceOfMaking(graph, flat, node)] = node;
  CallDraws result;
  if (draws.empty()) return result;
  const LoopFinder loops(flat);
  for (const auto& [place, node] : in_order) {
    result.nodes.push_back(DrawName(flat.nodes[node]));
    result.has_loop |= !loops.LoopsAround(node).empty();
  }
  result.repeated = FindRepeatedDraw(flat, loops, draws, facts_of);
  return result;
}

}  // namespace tfreplay
