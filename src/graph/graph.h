// A session's graph as it grows, and the part of it that one call runs.
#pragma once

#include <deque>
#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/signature.h"
#include "proto/graph.pb.h"

namespace tfreplay {

// Pointers into it stay valid as it grows.
class Graph {
 public:
  // The values of large constants can be most of a model, and few queries need them.
  enum class LargeConstants { kDrop, kKeep };

  // A name that is already there keeps its first meaning.
  void Add(tf::GraphDef part, LargeConstants constants = LargeConstants::kDrop);

  // Pointers into that function become invalid.
  void RemoveFunction(const std::string& name) { functions_.erase(name); }

  [[nodiscard]] const tf::NodeDef* FindNode(std::string_view name) const;
  [[nodiscard]] const tf::FunctionDef* FindFunction(std::string_view name) const;
  [[nodiscard]] const std::deque<tf::NodeDef>& nodes() const { return nodes_; }
  [[nodiscard]] const tf::VersionDef& versions() const { return versions_; }

 private:
  tf::VersionDef versions_;
  std::deque<tf::NodeDef> nodes_;
  std::map<std::string, tf::FunctionDef, std::less<>> functions_;
  std::unordered_map<std::string_view, const tf::NodeDef*> node_by_name_;
};

// The nodes that a signature needs. Apart from loops, a node comes after its inputs.
struct Subgraph {
  static constexpr int kOutside = -1;  // Fed, or not in the graph.

  struct Node {
    const tf::NodeDef* definition;
    std::vector<int> inputs;  // One for each data input.
    std::vector<int> controls;
  };

  std::vector<Node> nodes;
  std::vector<int> fetches;
  std::vector<bool> feed_is_used;
};

Subgraph Prune(const Graph& graph, const Signature& signature);

// What a node names that may be a function: its op, and its attrs' values.
std::vector<std::string_view> CalleeNames(const tf::NodeDef& node);

// The functions that a node calls or passes on.
std::vector<const tf::FunctionDef*> Callees(const Graph& graph, const tf::NodeDef& node);

}  // namespace tfreplay
