#include "graph/loop_finder.h"

#include <algorithm>

#include "core/op_names.h"
#include "graph/op_table.h"
#include "graph/tensor_name.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

bool HasOpOf(const tf::NodeDef* node, OpNames ops) {
  return node != nullptr && IsOneOf(node->op(), ops);
}

bool EntersFrame(const tf::NodeDef* node) { return HasOpOf(node, {"Enter", "RefEnter"}); }

}  // namespace

LoopFinder::LoopFinder(const FlatGraph& flat) : flat_(flat) {
  if (std::ranges::none_of(flat.nodes, EntersFrame, &FlatGraph::Node::definition)) return;
  for (const FlatGraph::Node& node : flat.nodes) {
    if (node.definition != nullptr)
      definitions_[{node.caller, node.definition->name()}] = node.definition;
  }
}

std::vector<LoopFinder::Loop> LoopFinder::LoopsAround(int node) const {
  std::vector<Loop> loops;
  for (; node != FlatGraph::kNone; node = flat_.nodes[node].caller) {
    const FlatGraph::Node& own = flat_.nodes[node];
    if (HasOpOf(own.definition, {"While", "StatelessWhile"})) loops.emplace_back(node, "");
    AddFrames(own, loops);
  }
  return loops;
}

const tf::NodeDef* LoopFinder::InputOf(int caller, const tf::NodeDef& node) const {
  for (const std::string_view input : node.input()) {
    const auto found =
        definitions_.find({caller, ProducerName(input.substr(input.starts_with('^') ? 1 : 0))});
    if (found != definitions_.end() &&
        !HasOpOf(found->second, {"NextIteration", "RefNextIteration"}))
      return found->second;
  }
  return nullptr;
}

// All inputs of a node are in one frame, so any one path leads back to that frame's Enter. A
// damaged graph may have a cycle.
void LoopFinder::AddFrames(const FlatGraph::Node& node, std::vector<Loop>& loops) const {
  int finished_loops = 0;
  const tf::NodeDef* at = node.definition;
  for (size_t steps = 0; at != nullptr && steps < definitions_.size(); ++steps) {
    if (HasOpOf(at, {"Exit", "RefExit"})) {
      ++finished_loops;
    } else if (EntersFrame(at) && finished_loops > 0) {
      --finished_loops;
    } else if (const tf::AttrValue* name =
                   EntersFrame(at) ? FindAttr(*at, "frame_name") : nullptr) {
      loops.emplace_back(node.caller, name->s());
    }
    at = InputOf(node.caller, *at);
  }
}

}  // namespace tfreplay
