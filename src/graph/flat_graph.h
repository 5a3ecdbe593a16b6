// Builds the graph that one call runs, as the user wrote it, with every function inlined.
// TensorFlow 1's control flow (Switch, Merge) and the functional kind (If, While) both become the
// same few kinds of node.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/op_table.h"

namespace tfreplay {

// Points into the Graph that it was built from, which must outlive it. An edge's node is kNone
// where the graph lacks that input.
struct FlatGraph {
  static constexpr int kNone = -1;

  struct Edge {
    int node = kNone;
    int slot = 0;
    bool operator==(const Edge&) const = default;
  };

  enum class Kind {
    kOp,
    kFeed,     // Feed number `number`.
    kForward,  // Output i is input i.
    kGate,     // Its input, if the guard chooses branch `number`. True is branch 1.
    kChoice,   // Whichever input is alive.
    kLoop,     // Input 0 in the first iteration, then input 1 of the iteration before.
    kExit,     // The value of a kLoop in the last iteration.
  };

  struct Node {
    Kind kind = Kind::kOp;
    std::string path;  // What TensorFlow calls it after inlining, less its serial numbers.
    const tf::NodeDef* definition = nullptr;
    const tf::FunctionDef* function = nullptr;  // The function that holds the node, if any.
    std::vector<Edge> inputs;
    Edge guard;  // For a loop, its LoopCond.
    int number = 0;
    bool is_compiled = false;  // A call that XLA runs as a whole.
    int caller = kNone;        // The call, loop or branch that it was inlined for.
  };

  // Follows an edge through kForward nodes, to the node that produces the value.
  [[nodiscard]] Edge Follow(Edge edge) const;

  std::deque<Node> nodes;
  std::vector<Edge> outputs;
};

// Whether a jit_compile function stays one node, or is inlined like any other.
enum class CompiledCalls { kWhole, kSpelledOut };

FlatGraph Flatten(const Graph& graph, const OpTable& ops, const Signature& signature,
                  CompiledCalls compiled);
// `stretch` is the graph of an EagerOps call, and must outlive the result.
FlatGraph Flatten(const Graph& graph, const OpTable& ops, const tf::GraphDef& stretch,
                  const Signature& signature);
// `op` is an eager op or function call, and must outlive the result.
FlatGraph Flatten(const Graph& graph, const OpTable& ops, const tf::NodeDef& op, size_t feeds,
                  int outputs, CompiledCalls compiled);

}  // namespace tfreplay
