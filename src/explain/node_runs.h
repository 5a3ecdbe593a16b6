// Which of a log's kernel runs belong to which of the user's nodes. It goes by names, so a kernel
// that an optimiser gave another meaning is taken for the node too.
#pragma once

#include <span>

#include "explain/kernel_log.h"
#include "graph/flat_graph.h"

namespace tfreplay {

// Both arguments must outlive it.
class NodeRuns {
 public:
  NodeRuns(const FlatGraph& graph, const KernelLog& log);

  [[nodiscard]] const KernelLog& log() const { return log_; }
  // In the order of their times.
  [[nodiscard]] const std::vector<const KernelRun*>& Of(int node) const { return runs_[node]; }
  // Whether it may have the runs of other nodes too, as in a function that is called twice.
  [[nodiscard]] bool IsShared(int node) const { return is_shared_[node]; }
  [[nodiscard]] std::span<const int> NodesOf(const KernelRun& run) const;
  // Whether XLA ran any part of the call.
  [[nodiscard]] bool has_clusters() const { return has_clusters_; }

 private:
  const KernelLog& log_;
  std::vector<std::vector<const KernelRun*>> runs_;
  std::vector<bool> is_shared_;
  std::unordered_map<const tf::NodeDef*, std::vector<int>> nodes_;
  bool has_clusters_ = false;
};

// For the run of a node that is no constant. Folding gives such a node's name to the sum or the
// product of the constants around it.
bool IsFoldedSum(const KernelRun& run);

bool RunsCluster(const tf::NodeDef& kernel);

// Whether the two are the same op, of inputs with the same names.
bool AreAlike(const tf::NodeDef& kernel, const tf::NodeDef& other);

}  // namespace tfreplay
