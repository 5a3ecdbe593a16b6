// Where the time of traced calls goes.
#pragma once

#include <map>
#include <string>
#include <vector>
#include "trace/step_trace.h"

namespace tfreplay {

// Each node's time in each traced call of one signature.
struct OpTimes {
  std::map<std::pair<std::string, std::string>, std::vector<double>> by_node_and_op;
  size_t calls = 0;

  void Add(const StepTrace& trace);
};

struct OpCost {
  std::string node;
  std::string op;
  double median_ns = 0;  // In one call, with all iterations of a loop.
  double total_ns = 0;   // In all calls of the source.
};

struct GroupCost {
  std::string name;
  size_t nodes = 0;
  double total_ns = 0;
};

struct CostChange {
  std::string name;
  std::string op;  // Empty if the name is one.
  double base_ns = 0;
  double own_ns = 0;
};

// Each list has the largest first.
// `signatures` has each one's times, and how many calls it stands for.
std::vector<OpCost> CostsByNode(const std::vector<std::pair<const OpTimes*, uint64_t>>& signatures);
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
