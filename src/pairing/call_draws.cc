#include "pairing/call_draws.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/op_names.h"
#include "graph/op_table.h"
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
  // A variable, a feed or a batch is like no other.
  const bool is_source = own.inputs.empty() || BringsData(op);
  Recipe recipe{.hash = is_source ? node : std::hash<std::string_view>()(op),
                .varies = BringsData(op)};
  if (const tf::AttrValue* value = op == "Const" ? FindAttr(*own.definition, "value") : nullptr)
    recipe.hash = std::hash<std::string>()(value->SerializeAsString());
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
                            const FactsOf& facts_of) {
  const std::set<int> is_draw(draws.begin(), draws.end());
  std::vector<Recipe> recipes(flat.nodes.size());
  std::set<std::pair<const tf::NodeDef*, size_t>> seen;
  // A loop's body comes before the values that it carries.
  for (int node = 0; node < std::ssize(recipes); ++node)
    recipes[node] = {.hash = static_cast<size_t>(node),
                     .varies = flat.nodes[node].kind == FlatGraph::Kind::kLoop};
  for (const int node : InputsFirst(flat)) {
    if (flat.nodes[node].kind == FlatGraph::Kind::kLoop) continue;
    Recipe& recipe = recipes[node] = RecipeOf(flat, node, recipes);
    recipe.varies |= facts_of(node).reads_updated_variable;
    if (is_draw.contains(node)) {
      recipe = {std::hash<std::string>()(DrawNameAt(flat, node)), true, IsInLoop(flat, node)};
    } else if (recipe.is_drawn && flat.nodes[node].kind == FlatGraph::Kind::kOp &&
               facts_of(node).has_data) {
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
                    const FactsOf& facts_of) {
  std::map<std::vector<ptrdiff_t>, int> in_order;
  for (const int node : draws) in_order[PlaceOfMaking(graph, flat, node)] = node;
  CallDraws result;
  for (const auto& [place, node] : in_order) {
    result.nodes.push_back(DrawNameAt(flat, node));
    result.has_loop |= IsInLoop(flat, node);
  }
  if (!draws.empty()) result.repeated = FindRepeatedUse(flat, draws, facts_of);
  return result;
}

}  // namespace tfreplay
