#include "pairing/call_draws.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/op_names.h"
#include "pairing/alignment.h"
#include "pairing/op_classes.h"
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

bool IsInLoop(const FlatGraph& flat, int node) {
  for (; node != FlatGraph::kNone; node = flat.nodes[node].caller) {
    const tf::NodeDef* definition = flat.nodes[node].definition;
    if (definition != nullptr && IsOneOf(definition->op(), {"While", "StatelessWhile"}))
      return true;
  }
  return false;
}

std::string DrawNameAt(const FlatGraph& flat, int node) {
  const FlatGraph::Node& own = flat.nodes[node];
  return DrawName(own.function != nullptr ? own.function->signature().name() : "", *own.definition);
}

// A hash of the ops that make a value, and what it takes from them.
struct Recipe {
  size_t hash = 0;
  bool is_drawn = false;
  bool is_drawn_in_loop = false;
  bool varies = false;  // From one iteration to the next.
};

Recipe RecipeOf(const FlatGraph& flat, int node, const std::vector<Recipe>& known) {
  const FlatGraph::Node& own = flat.nodes[node];
  const bool is_op = own.kind == FlatGraph::Kind::kOp;
  const std::string_view op = is_op ? std::string_view(own.definition->op()) : "";
  // A variable or a feed is like no other.
  const bool is_source = own.inputs.empty() && op != "Const";
  Recipe recipe{.hash = is_source ? node : std::hash<std::string_view>()(op),
                .varies = own.kind == FlatGraph::Kind::kLoop || BringsData(op) ||
                          (op == "ReadVariableOp" && IsInLoop(flat, node))};
  if (BringsData(op)) recipe.hash = node;
  for (const FlatGraph::Edge input : own.inputs) {
    const FlatGraph::Edge source = flat.Follow(input);
    if (source.node == FlatGraph::kNone) continue;
    const Recipe& part = known[source.node];
    recipe.hash = MixHashes(MixHashes(recipe.hash, part.hash), source.slot);
    recipe.is_drawn |= part.is_drawn;
    recipe.is_drawn_in_loop |= part.is_drawn_in_loop;
    recipe.varies |= part.varies;
  }
  return recipe;
}

std::string FindRepeatedUse(const FlatGraph& flat, const std::vector<int>& draws,
                            const std::function<bool(int)>& has_data) {
  const std::set<int> is_draw(draws.begin(), draws.end());
  std::vector<Recipe> recipes(flat.nodes.size());
  std::set<std::pair<const tf::NodeDef*, size_t>> seen;
  for (const int node : InputsFirst(flat)) {
    Recipe& recipe = recipes[node] = RecipeOf(flat, node, recipes);
    if (is_draw.contains(node)) {
      recipe = {std::hash<std::string>()(DrawNameAt(flat, node)), true, IsInLoop(flat, node)};
    } else if (recipe.is_drawn && flat.nodes[node].kind == FlatGraph::Kind::kOp && has_data(node)) {
      const bool is_new = seen.emplace(flat.nodes[node].definition, recipe.hash).second;
      if (!is_new || (recipe.is_drawn_in_loop && !recipe.varies)) return flat.nodes[node].path;
    }
  }
  return "";
}

}  // namespace

std::string DrawName(std::string_view function, const tf::NodeDef& node) {
  return std::string(function) + "/" + node.name();
}

CallDraws ListDraws(const Graph& graph, const FlatGraph& flat, const std::vector<int>& draws,
                    const std::function<bool(int)>& has_data) {
  std::map<std::vector<ptrdiff_t>, int> in_order;
  for (const int node : draws) in_order[PlaceOfMaking(graph, flat, node)] = node;
  CallDraws result;
  for (const auto& [place, node] : in_order) {
    result.nodes.push_back(DrawNameAt(flat, node));
    result.has_loop |= IsInLoop(flat, node);
  }
  if (!draws.empty()) result.repeated = FindRepeatedUse(flat, draws, has_data);
  return result;
}

}  // namespace tfreplay
