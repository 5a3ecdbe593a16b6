#include "converted/call_parts.h"

#include <algorithm>
#include <map>

#include "pairing/op_classes.h"

namespace tfreplay {

std::vector<CallPart> SeparateParts(const FlatGraph& graph, const CallPart& whole) {
  // Nodes that depend on the feeds are joined with such inputs of theirs, as in a union-find.
  std::vector<int> leaders(graph.nodes.size(), FlatGraph::kNone);
  const auto leader_of = [&](int node) {
    while (node != FlatGraph::kNone && leaders[node] != node) {
      const int next = leaders[node];
      if (next != FlatGraph::kNone) leaders[node] = leaders[next];
      node = next;
    }
    return node;
  };
  std::map<int, int> feeds;
  for (const int node : InputsFirst(graph)) {
    const FlatGraph::Node& own = graph.nodes[node];
    if (own.kind == FlatGraph::Kind::kFeed && std::ranges::count(whole.feeds, own.number) > 0)
      feeds[own.number] = leaders[node] = node;
    for (const FlatGraph::Edge input : own.inputs) {
      const int leader = leader_of(graph.Follow(input).node);
      if (leader == FlatGraph::kNone) continue;
      if (leaders[node] == FlatGraph::kNone) leaders[node] = leader;
      leaders[leader] = leader_of(node);
    }
  }
  std::map<int, CallPart> by_leader;
  for (const auto& [feed, node] : feeds) by_leader[leader_of(node)].feeds.push_back(feed);
  for (const int fetch : whole.fetches) {
    if (const auto part = by_leader.find(leader_of(graph.Follow(graph.outputs.at(fetch)).node));
        part != by_leader.end())
      part->second.fetches.push_back(fetch);
  }
  std::vector<CallPart> parts;
  parts.reserve(by_leader.size());
  for (auto& [leader, part] : by_leader) parts.push_back(std::move(part));
  return parts;
}

}  // namespace tfreplay
