// A workspace is an output that only the op's own gradient kernel reads, such as a fused batch
// norm's reserve space. Each kernel fills it in a way of its own, so it is no result. This finds
// the workspaces that leave a call, and the feeds that bring them into a later one.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string_view>

#include "graph/effects.h"
#include "graph/graph.h"
#include "graph/op_table.h"
#include "graph/tensor_name.h"

namespace tfreplay {

// Caches its answers for each function. The graph and the table must outlive it. Not thread-safe.
class WorkspaceFinder {
 public:
  WorkspaceFinder(const Graph& graph, const OpTable& ops) : graph_(graph), ops_(ops) {}

  // Each sets the roles of the call's workspace outputs, and its `workspace_feeds`.
  void MarkRun(const Signature& signature, Effects& effects);
  void MarkExecute(const tf::NodeDef& op, Effects& effects);
  // The stretch's first nodes stand for its feeds.
  void MarkStretch(const tf::GraphDef& stretch, size_t feeds,
                   const std::vector<std::string>& fetches, Effects& effects);

  // Call it whenever a function is removed from the graph.
  void Forget() { functions_.clear(); }

 private:
  // The places of a node's inputs and outputs that are workspaces.
  struct Places {
    std::set<int> inputs;
    std::set<int> outputs;
  };
  // A graph, or a function's body, with what goes into it and what comes out.
  struct Body {
    std::vector<const tf::NodeDef*> nodes;
    std::vector<std::string_view> inputs;
    std::vector<std::string_view> outputs;
  };

  Places Of(const tf::NodeDef& node, int depth);
  Places Of(const Body& body, int depth);
  const Places& Of(const tf::FunctionDef& function, int depth);
  static void Mark(const Places& places, Effects& effects);

  const Graph& graph_;
  const OpTable& ops_;
  std::map<const tf::FunctionDef*, Places> functions_;
};

}  // namespace tfreplay
