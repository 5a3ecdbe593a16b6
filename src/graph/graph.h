// Holds a session's graph as Create and Extend add to it, and finds the part of it that one call
// runs.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/signature.h"
#include "graph/tf_messages.h"

namespace tfreplay {

class OpTable;

// Pointers to its nodes and functions stay valid as it grows.
class Graph {
 public:
  // The values of large constants can be most of a model, and few queries need them.
  enum class LargeConstants { kDrop, kKeep };

  // If a node or a function of the same name exists, the old one is kept.
  void Add(tf::GraphDef&& part, LargeConstants constants = LargeConstants::kDrop);

  // Pointers into that function become invalid.
  void RemoveFunction(const std::string& name) { functions_.erase(name); }

  [[nodiscard]] const tf::NodeDef* FindNode(std::string_view name) const;
  [[nodiscard]] const tf::FunctionDef* FindFunction(std::string_view name) const;
  [[nodiscard]] const std::vector<std::shared_ptr<const tf::NodeDef>>& nodes() const {
    return nodes_;
  }
  [[nodiscard]] const tf::VersionDef& versions() const;

 private:
  // These are shared_ptrs because, unlike unique_ptrs, they can be destroyed where the message
  // types are only declared.
  std::shared_ptr<const tf::VersionDef> versions_;
  std::vector<std::shared_ptr<const tf::NodeDef>> nodes_;
  std::map<std::string, std::shared_ptr<const tf::FunctionDef>, std::less<>> functions_;
  std::unordered_map<std::string_view, const tf::NodeDef*> node_by_name_;
};

// The nodes that a signature needs, which refer to each other by index. Apart from loops, a node
// comes after its inputs. It points into the Graph, which must outlive it.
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

// The signature of the function that the node names, or else its op's definition. Null if unknown.
const tf::OpDef* FindDefinition(const Graph& graph, const OpTable& ops, const tf::NodeDef& node);

// The names that may be functions: the node's op, and the functions in its attrs.
std::vector<std::string_view> CalleeNames(const tf::NodeDef& node);

// The functions that a node calls or passes on.
std::vector<const tf::FunctionDef*> Callees(const Graph& graph, const tf::NodeDef& node);

}  // namespace tfreplay
