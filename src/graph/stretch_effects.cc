#include "graph/stretch_effects.h"

#include <map>
#include <unordered_map>

#include "core/bit_rows.h"
#include "core/op_names.h"
#include "graph/eager_effects.h"
#include "graph/tensor_name.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

// Each node has a row of the influences on its outputs, which are also those on what it writes.
class StretchEffectFinder {
 public:
  StretchEffectFinder(RoleFinder& finder, const tf::GraphDef& stretch,
                      std::span<const Influence* const> feeds)
      : finder_(finder), feeds_(feeds) {
    for (const tf::NodeDef& node : stretch.node()) Add(node);
  }

  Effects Conclude(const std::vector<std::string>& fetches) {
    BitRows rows(nodes_.size(), effects_.influences.size());
    for (const auto& [node, influence] : entries_) rows.Set(node, influence);
    rows.Spread(edges_);
    for (const std::string& fetch : fetches) {
      const int node = Find(fetch);
      effects_.outputs.push_back(
          {rows.Members(node), node < 0 ? OutputRole::kValue : RoleOf(node)});
    }
    for (const auto& [state, latest] : writes_) {
      effects_.writes.push_back({.state = state,
                                 .influences = rows.Members(latest.node),
                                 .replaces = latest.replaces,
                                 .is_computed = latest.is_computed,
                                 .given_feed = latest.given_feed});
    }
    return std::move(effects_);
  }

 private:
  struct Node {
    OutputRole role = OutputRole::kValue;
    int variable = -1;      // If its output is a variable's whole value.
    bool is_given = false;  // Its output is a feed, perhaps in another shape.
    int feed = -1;          // If its output is that feed as it is.
  };
  struct LatestWrite {
    int node = 0;
    bool replaces = false;  // This write or an earlier one did.
    bool is_computed = false;
    int given_feed = -1;
  };

  [[nodiscard]] int Find(std::string_view tensor) const {
    const auto found = numbers_.find(TensorName::Parse(tensor).node);
    return found != numbers_.end() ? found->second : -1;
  }

  // A read shows a variable's state after the call only if the call never writes it.
  [[nodiscard]] OutputRole RoleOf(int number) const {
    const Node& node = nodes_[number];
    return node.role == OutputRole::kVariable && writes_.contains(node.variable)
               ? OutputRole::kValue
               : node.role;
  }

  int Enter(const Influence& influence) {
    const auto [entry, is_new] = known_.try_emplace({influence.kind, influence.name},
                                                    static_cast<int>(effects_.influences.size()));
    if (is_new) effects_.influences.push_back(influence);
    return entry->second;
  }

  void Add(const tf::NodeDef& definition) {
    const int number = static_cast<int>(nodes_.size());
    const bool is_feed = number < std::ssize(feeds_);
    nodes_.push_back({.is_given = is_feed, .feed = is_feed ? number : -1});
    if (!nodes_.back().is_given) AddOp(number, definition);
    numbers_[definition.name()] = number;
  }

  void AddOp(int number, const tf::NodeDef& definition) {
    std::vector<int> sources;
    std::vector<const Influence*> states;
    for (const std::string& input : definition.input()) {
      const int source = sources.emplace_back(Find(input));
      if (source >= 0) edges_.emplace_back(source, number);
      states.push_back(source >= 0 && source < std::ssize(feeds_) ? feeds_[source] : nullptr);
    }
    const Effects own = FindEagerEffects(finder_, definition, {}, states);
    effects_.takes_values |= own.takes_values;
    effects_.uses_files |= own.uses_files;
    effects_.may_block |= own.may_block;
    effects_.arithmetic.Include(own.arithmetic);

    Node& node = nodes_[number];
    node.role = RoleOfOutput(definition.op());
    for (const int index : own.shared_influences) {
      const int influence = Enter(own.influences[index]);
      if (const auto latest = writes_.find(influence); latest != writes_.end()) {
        edges_.emplace_back(latest->second.node, number);
      } else {
        entries_.emplace_back(number, influence);
      }
      if (own.influences[index].is_variable()) node.variable = influence;
    }
    if (!sources.empty() && sources.front() >= 0 && OnlyRearranges(definition.op())) {
      node.is_given = nodes_[sources.front()].is_given;
      if (definition.op() == "Identity") node = nodes_[sources.front()];
    }
    const bool takes_given =
        !sources.empty() && sources.back() >= 0 && nodes_[sources.back()].is_given;
    for (const Effects::Write& write : own.writes) {
      LatestWrite& latest = writes_[Enter(own.influences[write.state])];
      latest = {number, latest.replaces || write.replaces, !write.replaces || !takes_given,
                write.replaces && takes_given ? nodes_[sources.back()].feed : latest.given_feed};
    }
  }

  RoleFinder& finder_;
  std::span<const Influence* const> feeds_;
  std::vector<Node> nodes_;
  std::unordered_map<std::string_view, int> numbers_;
  std::map<std::pair<Influence::Kind, std::string>, int> known_;
  std::vector<std::pair<int, int>> entries_;  // A node, and an influence that enters there.
  std::vector<BitRows::Edge> edges_;
  std::map<int, LatestWrite> writes_;  // By influence.
  Effects effects_;
};

}  // namespace

Effects FindStretchEffects(RoleFinder& finder, const tf::GraphDef& stretch,
                           std::span<const Influence* const> feeds,
                           const std::vector<std::string>& fetches) {
  return StretchEffectFinder(finder, stretch, feeds).Conclude(fetches);
}

}  // namespace tfreplay
