// Finds the loops in which a node of a flattened graph runs: the While ops whose bodies hold it,
// and the frames of TensorFlow 1's Enter and Exit nodes.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "graph/flat_graph.h"

namespace tfreplay {

// `flat` must outlive it, and the loops that it returns.
class LoopFinder {
 public:
  // A While's node and no name; or the caller of the function that holds a frame, and its name.
  using Loop = std::pair<int, std::string_view>;

  explicit LoopFinder(const FlatGraph& flat);

  // From the innermost.
  [[nodiscard]] std::vector<Loop> LoopsAround(int node) const;

 private:
  // One of the node's inputs, data or control, that is not from an earlier iteration. Or null.
  [[nodiscard]] const tf::NodeDef* InputOf(int caller, const tf::NodeDef& node) const;
  void AddFrames(const FlatGraph::Node& node, std::vector<Loop>& loops) const;

  const FlatGraph& flat_;
  // By caller and name. It is empty if the graph has no Enter.
  std::map<std::pair<int, std::string_view>, const tf::NodeDef*> definitions_;
};

}  // namespace tfreplay
