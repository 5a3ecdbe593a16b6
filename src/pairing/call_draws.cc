#include "pairing/call_draws.h"

#include <algorithm>
#include <map>
#include <set>

#include "graph/loop_finder.h"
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

std::string DrawNameAt(const FlatGraph& flat, int node) {
  const FlatGraph::Node& own = flat.nodes[node];
  return DrawName(own.function != nullptr ? own.function->signature().name() : "", *own.definition);
}

using Loops = std::set<LoopFinder::Loop>;

// A hash of the ops that make a value, and what it takes from them.
struct Recipe {
  size_t hash = 0;
  bool is_drawn = false;
  Loops drawn_in;   // The loops around its random ops.
  Loops varies_in;  // Those in which it changes from one iteration to the next, but for the draws.
};

class RepeatFinder {
 public:
  RepeatFinder(const FlatGraph& flat, const LoopFinder& loops, const std::vector<int>& draws,
               const FactsOf& facts_of)
      : flat_(flat),
        loops_(loops),
        draws_(draws.begin(), draws.end()),
        facts_of_(facts_of),
        order_(InputsFirst(flat, LoopEdges::kSkip)),
        recipes_(flat.nodes.size()) {}

  // Returns the path of an op that would give one result twice, or nothing.
  std::string Find() {
    do {
      for (const int node : order_) recipes_[node] = RecipeOf(node);
    } while (CarryRound());
    std::set<std::pair<const tf::NodeDef*, size_t>> seen;
    for (const int node : order_) {
      const FlatGraph::Node& own = flat_.nodes[node];
      const Recipe& recipe = recipes_[node];
      if (!recipe.is_drawn || own.kind != FlatGraph::Kind::kOp || draws_.contains(node) ||
          !facts_of_(node).has_data)
        continue;
      if (!seen.emplace(own.definition, recipe.hash).second ||
          !std::ranges::includes(recipe.varies_in, recipe.drawn_in))
        return own.path;
    }
    return "";
  }

 private:
  void AddLoopsAround(int node, Loops& loops) const {
    std::ranges::copy(loops_.LoopsAround(node), std::inserter(loops, loops.end()));
  }

  [[nodiscard]] Recipe RecipeOf(int node) const {
    const FlatGraph::Node& own = flat_.nodes[node];
    Recipe recipe;
    if (draws_.contains(node)) {
      recipe = {std::hash<std::string>()(DrawNameAt(flat_, node)), true};
      AddLoopsAround(node, recipe.drawn_in);
      return recipe;
    }
    const std::string_view op =
        own.kind == FlatGraph::Kind::kOp ? std::string_view(own.definition->op()) : "";
    // A variable, a feed or a batch is like no other.
    recipe.hash = own.inputs.empty() || BringsData(op) ? node : std::hash<std::string_view>()(op);
    if (const tf::AttrValue* value = op == "Const" ? FindAttr(*own.definition, "value") : nullptr)
      recipe.hash = std::hash<std::string>()(value->SerializeAsString());
    if (BringsData(op)) AddLoopsAround(node, recipe.varies_in);
    for (const int update : facts_of_(node).updates) AddLoopsAround(update, recipe.varies_in);
    if (const auto carried = carried_.find(node); carried != carried_.end())
      recipe = carried->second;
    for (const FlatGraph::Edge input : InputsOf(own, LoopEdges::kSkip)) {
      const FlatGraph::Edge source = flat_.Follow(input);
      if (source.node == FlatGraph::kNone) continue;
      const Recipe& part = recipes_[source.node];
      recipe.hash = MixHashes(MixHashes(recipe.hash, part.hash), source.slot);
      recipe.is_drawn |= part.is_drawn;
      recipe.drawn_in.insert(part.drawn_in.begin(), part.drawn_in.end());
      recipe.varies_in.insert(part.varies_in.begin(), part.varies_in.end());
    }
    return recipe;
  }

  // Hands what each loop's body makes to the next iteration. Returns whether that told more.
  bool CarryRound() {
    bool has_grown = false;
    for (const int node : order_) {
      const FlatGraph::Node& own = flat_.nodes[node];
      if (own.kind != FlatGraph::Kind::kLoop) continue;
      Recipe& carried = carried_[node];
      const size_t known = carried.varies_in.size();
      if (known == 0) {
        const std::vector<LoopFinder::Loop> around = loops_.LoopsAround(node);
        if (!around.empty()) carried.varies_in.insert(around.front());
      }
      if (const int next = flat_.Follow(own.inputs[1]).node; next != FlatGraph::kNone) {
        carried.hash = recipes_[next].hash;
        carried.varies_in.insert(recipes_[next].varies_in.begin(), recipes_[next].varies_in.end());
      }
      has_grown |= carried.varies_in.size() > known;
    }
    return has_grown;
  }

  const FlatGraph& flat_;
  const LoopFinder& loops_;
  const std::set<int> draws_;
  const FactsOf& facts_of_;
  const std::vector<int> order_;
  std::vector<Recipe> recipes_;
  std::map<int, Recipe> carried_;  // What each kLoop takes from the iteration before.
};

}  // namespace

std::string DrawName(std::string_view function, const tf::NodeDef& node) {
  return std::string(function) + "/" + node.name();
}

CallDraws ListDraws(const Graph& graph, const FlatGraph& flat, const std::vector<int>& draws,
                    const FactsOf& facts_of) {
  std::map<std::vector<ptrdiff_t>, int> in_order;
  for (const int node : draws) in_order[PlaceOfMaking(graph, flat, node)] = node;
  CallDraws result;
  if (draws.empty()) return result;
  const LoopFinder loops(flat);
  for (const auto& [place, node] : in_order) {
    result.nodes.push_back(DrawNameAt(flat, node));
    result.has_loop |= !loops.LoopsAround(node).empty();
  }
  result.repeated = RepeatFinder(flat, loops, draws, facts_of).Find();
  return result;
}

}  // namespace tfreplay
