// Rebuilds the graph that a watched call really ran, after optimisation, from its kernels.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>
#include "proto/graph.pb.h"

namespace tfreplay {

struct WatchedKernel {
  tf::NodeDef node;
  std::string device;
  uint32_t outputs = 0;
  bool is_chosen = false;
};

// A Session turns a fed node "x" into "_arg_x_0_3". This gives it its name back, there and in the
// inputs that name it.
void RestoreFeedNames(tf::NodeDef& node);

// Servers learn from a graph's debug nodes which watches there are.
enum class DebugNodes { kNone, kOpen, kGated };

// A GraphDef for each device. Of kernels with one name, from several functions, the first is taken.
std::map<std::string, std::string> GraphsOf(
    const std::vector<std::shared_ptr<const WatchedKernel>>& kernels, DebugNodes debug_nodes);

}  // namespace tfreplay
