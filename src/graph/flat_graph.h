// What one call runs, as the user wrote it, with every function spelled out in its caller's place.
// Both kinds of control flow, TensorFlow 1's and the functional one, become the same few joints.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/op_table.h"

namespace tfreplay {

// It borrows from the graph.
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
    kLoop,     // Input 0 in the first pass, and then input 1 of the pass before.
    kExit,     // A kLoop in the last pass.
  };

  struct Node {
    Kind kind = Kind::kOp;
    std::string path;  // What TensorFlow calls it after inlining, less its serial numbers.
    const tf::NodeDef* definition = nullptr;
    const tf::FunctionDef* function = nullptr;  // That it is written in.
    std::vector<Edge> inputs;
    Edge guard;  // For a loop, its LoopCond.
    int number = 0;
    bool is_compiled = false;  // A call that XLA runs as a whole.
  };

  // Past any forwarding.
  [[nodiscard]] Edge Follow(Edge edge) const;

  std::deque<Node> nodes;
  std::vector<Edge> outputs;
};

// What becomes of a jit_compile function.
enum class CompiledCalls { kWhole, kSpelledOut };

FlatGraph Flatten(const Graph& graph, const OpTable& ops, const Signature& signature,
                  CompiledCalls compiled);
// `op` is an eager op or function call, and must outlive the result.
FlatGraph Flatten(const Graph& graph, const OpTable& ops, const tf::NodeDef& op, size_t feeds,
                  int outputs, CompiledCalls compiled);

}  // namespace tfreplay
