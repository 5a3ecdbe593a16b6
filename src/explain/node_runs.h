// Assigns the kernel runs in a log to the nodes that the user wrote. Kernels are matched by name,
// so a kernel matches even if an optimiser has changed what it computes.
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
  // Whether the node's list may include other nodes' runs, as in a function that is called twice.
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

// For a node that is not a constant: whether constant folding has given its name to the sum or the
// product of the constants around it.
bool IsFoldedSum(const KernelRun& run);

bool RunsCluster(const tf::NodeDef& kernel);

// Whether the two have the same op type, and inputs with the same names.
bool AreAlike(const tf::NodeDef& kernel, const tf::NodeDef& other);

}  // namespace tfreplay
