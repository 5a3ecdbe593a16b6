// Chooses the kernels to watch, by their own names or by those of the nodes that they stand for.
#pragma once

#include <set>
#include <string>
#include <vector>
#include "tfdbg/pattern.h"
#include "watch/origins.h"

namespace tfreplay {

// A node that matched but was optimised away, and the kernel that is watched in its place.
struct StandIn {
  WrittenNode node;
  WrittenNode kernel;
};

class Selection {
 public:
  // A kernel must match one of each list that is not empty. Throws Error.
  Selection(const std::vector<std::string>& nodes, const std::vector<std::string>& ops);

  bool Chooses(const tf::NodeDef& kernel, const Origins::Origin& origin);

  [[nodiscard]] std::vector<StandIn> stand_ins() const;
  // Throws Error for a pattern that has matched nothing. `idle` are the nodes that never ran.
  void CheckPatterns(const std::vector<WrittenNode>& idle) const;

 private:
  struct Filter {
    std::string flag;
    std::vector<Pattern> patterns;
    std::set<size_t> matched;
    std::set<std::string> seen;

    bool Passes(const std::string& name);
  };

  bool Passes(const WrittenNode& node);

  Filter nodes_{"--node"};
  Filter ops_{"--op"};
  std::vector<StandIn> stand_ins_;
  std::set<std::pair<std::string, std::string>> told_;
  bool has_chosen_ = false;
  std::set<std::string> ran_;  // By their written names.
};

}  // namespace tfreplay
