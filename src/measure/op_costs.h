// Adds up the time of traced calls by node, op type and scope, and finds a call's critical path.
#pragma once

#include <map>
#include <string>
#include <vector>
#include "trace/step_trace.h"

namespace tfreplay {

// Each node's time in the traced calls of one signature.
struct OpTimes {
  struct Node {
    std::vector<double> first_samples;
    double total_ns = 0;
  };
  std::map<std::pair<std::string, std::string>, Node> by_node_and_op;
  size_t calls = 0;

  // Of the runs of one call, only one counts towards the totals.
  enum class Use { kCall, kRepeat };
  void Add(const StepTrace& trace, Use use = Use::kCall);
  // Returns the time of all nodes, scaled from the traced calls to `all_calls`.
  [[nodiscard]] double TotalNs(uint64_t all_calls) const;
};

struct SignatureOps {
  const OpTimes* times;
  uint64_t calls = 0;
  // The function or session. Nodes with the same name are merged only if they have the same owner.
  std::string owner;
};

struct OpCost {
  std::string node;
  std::string op;
  double median_ns = 0;  // In one call, with all iterations of a loop.
  double total_ns = 0;   // In all calls of the source.
  std::string owner;     // Its function or session, where there are several.
};

struct GroupCost {
  std::string name;
  size_t nodes = 0;
  double total_ns = 0;
};

struct CostChange {
  std::string name;
  std::string op;  // Empty if `name` is itself an op type.
  double base_ns = 0;
  double own_ns = 0;
  std::string owner;
};

// Each list has the largest first.
std::vector<OpCost> CostsByNode(const std::vector<SignatureOps>& signatures);
std::vector<GroupCost> CostsByType(const std::vector<OpCost>& costs);
// A scope includes those inside it. One that is all of its parent is left out.
std::vector<GroupCost> CostsByScope(const std::vector<OpCost>& costs);
std::vector<CostChange> ChangesByNode(const std::vector<OpCost>& base,
                                      const std::vector<OpCost>& own);
std::vector<CostChange> ChangesByType(const std::vector<OpCost>& base,
                                      const std::vector<OpCost>& own);

// The chain of ops, each waiting for the one before, that takes longest. No number of cores makes
// the call faster than that. Both times of each step are those of that one run.
std::vector<OpCost> CriticalPath(const StepTrace& trace);

}  // namespace tfreplay
