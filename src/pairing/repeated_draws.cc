#include "pairing/repeated_draws.h"

#include <algorithm>
#include <map>
#include <set>

#include "graph/op_table.h"
#include "pairing/alignment.h"
#include "pairing/op_classes.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

using Loops = std::set<LoopFinder::Loop>;

// A hash of the ops that make a value, and what it takes from them.
struct Recipe {
  size_t hash = 0;
  bool is_drawn = false;
  Loops drawn_in;   // The unfinished loops around its random ops.
  Loops varies_in;  // Those in which it changes with each iteration, even if the draws do not.
};

// The same nodes with no cycle: each loop's last values go to its exits, and not round again.
FlatGraph WithOneIteration(const FlatGraph& flat) {
  FlatGraph once = flat;
  for (FlatGraph::Node& node : once.nodes) {
    if (node.kind == FlatGraph::Kind::kLoop) node.inputs.resize(1);
    if (node.kind != FlatGraph::Kind::kExit) continue;
    const int loop = flat.Follow(node.inputs.front()).node;
    if (loop != FlatGraph::kNone && flat.nodes[loop].kind == FlatGraph::Kind::kLoop)
      node.inputs.push_back(flat.nodes[loop].inputs[1]);
  }
  return once;
}

class RepeatFinder {
 public:
  RepeatFinder(const FlatGraph& flat, const LoopFinder& loops, const std::vector<int>& draws,
               const FactsOf& facts_of)
      : flat_(flat),
        once_(WithOneIteration(flat)),
        loops_(loops),
        draws_(draws.begin(), draws.end()),
        facts_of_(facts_of),
        order_(InputsFirst(once_)),
        recipes_(flat.nodes.size()) {}

  std::string Find() {
    // A hash takes in one more iteration with each round. An LSTM's output needs two.
    constexpr int kFewestRounds = 4;
    int rounds = 0;
    do {
      for (const int node : order_) recipes_[node] = RecipeOf(node);
      ++rounds;
    } while (CarryRound() || (!carried_.empty() && rounds < kFewestRounds));
    std::set<std::pair<const tf::NodeDef*, size_t>> seen;
    Loops mixing;  // Those in which a draw meets the data.
    for (const int node : order_) {
      const FlatGraph::Node& own = flat_.nodes[node];
      const Recipe& recipe = recipes_[node];
      if (!recipe.is_drawn || own.kind != FlatGraph::Kind::kOp || draws_.contains(node) ||
          !facts_of_(node).has_data)
        continue;
      if (!seen.emplace(own.definition, recipe.hash).second ||
          !std::ranges::includes(recipe.varies_in, recipe.drawn_in))
        return own.path;
      mixing.insert(recipe.drawn_in.begin(), recipe.drawn_in.end());
    }
    // Any other loop hands out equal samples, which meet the data later.
    for (const int draw : draws_) {
      if (!std::ranges::includes(mixing, recipes_[draw].drawn_in)) return flat_.nodes[draw].path;
    }
    return "";
  }

 private:
  const std::vector<LoopFinder::Loop>& LoopsAround(int node) {
    const auto [entry, is_new] = around_.try_emplace(node);
    if (is_new) entry->second = loops_.LoopsAround(node);
    return entry->second;
  }

  void AddLoopsAround(int node, Loops& loops) {
    std::ranges::copy(LoopsAround(node), std::inserter(loops, loops.end()));
  }

  const Loops& LoopsThatHold(const std::set<int>* updates) {
    const auto [entry, is_new] = updating_.try_emplace(updates);
    if (is_new) {
      for (const int update : *updates) AddLoopsAround(update, entry->second);
    }
    return entry->second;
  }

  // What the node adds to its inputs.
  Recipe OwnPartOf(int node) {
    if (const auto carried = carried_.find(node); carried != carried_.end()) return carried->second;
    const FlatGraph::Node& own = flat_.nodes[node];
    const std::string_view op =
        own.kind == FlatGraph::Kind::kOp ? std::string_view(own.definition->op()) : "";
    // A variable, a feed or a batch is like no other.
    Recipe recipe{own.inputs.empty() || BringsData(op) ? node : std::hash<std::string_view>()(op)};
    if (const tf::AttrValue* value = op == "Const" ? FindAttr(*own.definition, "value") : nullptr)
      recipe.hash = std::hash<std::string>()(value->SerializeAsString());
    if (BringsData(op)) AddLoopsAround(node, recipe.varies_in);
    for (const std::set<int>* updates : facts_of_(node).updates)
      recipe.varies_in.merge(Loops(LoopsThatHold(updates)));
    return recipe;
  }

  Recipe RecipeOf(int node) {
    const FlatGraph::Node& own = once_.nodes[node];
    if (draws_.contains(node)) {
      Recipe draw{std::hash<std::string>()(DrawName(own)), true};
      AddLoopsAround(node, draw.drawn_in);
      return draw;
    }
    Recipe recipe = OwnPartOf(node);
    for (const FlatGraph::Edge input : own.inputs) {
      const FlatGraph::Edge source = flat_.Follow(input);
      if (source.node == FlatGraph::kNone) continue;
      const Recipe& part = recipes_[source.node];
      recipe.hash = MixHashes(MixHashes(recipe.hash, part.hash), source.slot);
      recipe.is_drawn |= part.is_drawn;
      recipe.drawn_in.insert(part.drawn_in.begin(), part.drawn_in.end());
      recipe.varies_in.insert(part.varies_in.begin(), part.varies_in.end());
    }
    if (own.kind == FlatGraph::Kind::kExit && own.inputs.size() > 1) {
      if (const LoopFinder::Loop* finished = LoopOf(flat_.Follow(own.inputs.front()).node)) {
        recipe.drawn_in.erase(*finished);
        recipe.varies_in.erase(*finished);
      }
    }
    return recipe;
  }

  // `node` is a kLoop. Null in a damaged graph.
  const LoopFinder::Loop* LoopOf(int node) {
    return LoopsAround(node).empty() ? nullptr : &LoopsAround(node).front();
  }

  // Hands what each loop's body makes to the next iteration. Returns whether more now varies.
  bool CarryRound() {
    bool has_grown = false;
    for (const int node : order_) {
      const FlatGraph::Node& own = flat_.nodes[node];
      if (own.kind != FlatGraph::Kind::kLoop) continue;
      Recipe& carried = carried_[node];
      const size_t known = carried.varies_in.size();
      if (const LoopFinder::Loop* loop = LoopOf(node)) carried.varies_in.insert(*loop);
      if (const int next = flat_.Follow(own.inputs[1]).node; next != FlatGraph::kNone) {
        carried.hash = recipes_[next].hash;
        carried.varies_in.insert(recipes_[next].varies_in.begin(), recipes_[next].varies_in.end());
      }
      has_grown |= carried.varies_in.size() > known;
    }
    return has_grown;
  }

  const FlatGraph& flat_;
  const FlatGraph once_;
  const LoopFinder& loops_;
  const std::set<int> draws_;
  const FactsOf& facts_of_;
  const std::vector<int> order_;
  std::vector<Recipe> recipes_;
  std::map<int, Recipe> carried_;  // What each kLoop takes from the iteration before.
  std::map<int, std::vector<LoopFinder::Loop>> around_;
  std::map<const std::set<int>*, Loops> updating_;
};

}  // namespace

std::string FindRepeatedDraw(const FlatGraph& flat, const LoopFinder& loops,
                             const std::vector<int>& draws, const FactsOf& facts_of) {
  return RepeatFinder(flat, loops, draws, facts_of).Find();
}

}  // namespace tfreplay
