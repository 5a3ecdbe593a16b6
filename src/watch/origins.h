// Relates the kernels that TensorFlow runs to the nodes that the user wrote.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>
#include "graph/graph.h"

namespace tfreplay {

struct WrittenNode {
  std::string name;
  std::string op;
};

// Serves one signature. It keeps no pointer into the graph.
class Origins {
 public:
  // `nodes` are those that the call needs. The functions that they call are taken in too.
  Origins(const Graph& graph, const std::vector<const tf::NodeDef*>& nodes);

  struct Origin {
    std::optional<WrittenNode> own;
    // Those that were fused into the kernel, or removed on the way to it.
    std::vector<WrittenNode> covered;
  };
  // Returns the user's nodes behind a kernel. Kernels must come in the order of their first runs. A
  // kernel covers the nodes before its own that have not run, and that need only constants and the
  // kernel's real inputs.
  Origin Explain(const tf::NodeDef& kernel);
  // The nodes that have had no kernel of their own.
  [[nodiscard]] std::vector<WrittenNode> Unexplained() const;

 private:
  struct Node {
    std::string op;
    std::vector<std::string> inputs;
    bool is_explained = false;
  };
  using Nodes = std::map<std::string, Node, std::less<>>;

  struct Region {
    std::set<std::string_view> inputs;  // The kernel's, by their written names.
    bool has_unknown_input = false;     // It may be a function's argument, which is no node.
    std::map<std::string_view, bool> is_covered;
  };

  void Add(const tf::NodeDef& node);
  bool Covers(const std::string& name, Region& region, int depth);
  // Inlining puts the caller's name in front of a function's nodes.
  Nodes::iterator Find(std::string_view kernel);

  Nodes nodes_;
};

}  // namespace tfreplay
