// A Dataflow is one run of a call, unrolled into a graph with no loops and no branches. Each step
// of that graph is a feed, a variable, or one run of one of the user's ops. Steps are created on
// demand, backwards from the results.
#pragma once

#include <compare>
#include <deque>
#include <map>

#include "explain/call_graph.h"
#include "explain/node_runs.h"

namespace tfreplay {

// Names one output of a step. A negative slot names the variable at input `-1 - slot`, with the
// value that the step left in it.
struct ValueId {
  int step = 0;  // Step 0 stands for whatever cannot be known.
  int slot = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated body.
  auto operator<=>(const ValueId&) const = default;
};

// Says at which time, and in which iteration of which loop, a value is wanted.
struct Moment {
  int64_t time = INT64_MAX;
  uint64_t frame = 0;
  int64_t iteration = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated body.
  auto operator<=>(const Moment&) const = default;
};

struct Step {
  enum class Kind { kUnknown, kDead, kFeed, kVariable, kOp };

  Kind kind = Kind::kUnknown;
  std::string name;  // `name` and `given` are set for a feed or a variable.
  Tensor given;

  int node = FlatGraph::kNone;
  const KernelRun* run = nullptr;  // Null if the op was fused, folded or removed.
  Moment moment;
  int64_t newest = -1;  // The time of its run, or of the last one that it depends on.
  bool has_inputs = false;
  // An input that is a variable's handle becomes the variable's value. It is empty if the op only
  // overwrites the variable.
  std::vector<std::optional<ValueId>> inputs;
  std::vector<ValueId> guards;  // The conditions that chose those inputs.
};

// References to steps stay valid as more are created. Not thread-safe.
class Dataflow {
 public:
  // Follows the branches and loops as they went in `runs`. Both arguments must outlive the flow.
  Dataflow(const CallGraph& call, const NodeRuns& runs);

  [[nodiscard]] const CallGraph& call() const { return call_; }
  [[nodiscard]] const Step& At(int step) const { return steps_[step]; }
  // These two are only for a step of kind kOp.
  [[nodiscard]] const FlatGraph::Node& NodeOf(int step) const { return call_.node(At(step).node); }
  [[nodiscard]] const CallGraph::Facts& FactsOf(int step) const {
    return call_.facts(At(step).node);
  }
  [[nodiscard]] int size() const { return static_cast<int>(steps_.size()); }  // So far.
  // Returns the step with its inputs and guards filled in, which may create more steps.
  const Step& Expanded(int step);

  struct Result {
    ValueId value;
    std::vector<ValueId> guards;
  };
  Result Find(const NamedValue& value);
  // The time of the first kernel of one run of a loop.
  [[nodiscard]] int64_t StartOf(uint64_t frame) const {
    return frame_starts_.contains(frame) ? frame_starts_.at(frame) : 0;
  }
  // Returns the step for one run of a node. `run` is null if the node had no kernel of its own.
  int StepOf(int node, const KernelRun* run) { return StepOf(node, run, {}); }

 private:
  using Edge = FlatGraph::Edge;
  using Guards = std::vector<ValueId>;

  struct Write {
    const KernelRun* run;
    int node;
    int input;
  };
  struct Pass {
    Moment moment;
    std::optional<Moment> previous;
  };

  ValueId Resolve(Edge edge, Moment moment, Guards& guards);
  ValueId ResolveOp(Edge edge, Moment moment);
  ValueId ResolveGate(const FlatGraph::Node& gate, Moment moment, Guards& guards);
  ValueId ResolveChoice(const FlatGraph::Node& choice, Moment moment, Guards& guards);
  ValueId ResolveLoop(const FlatGraph::Node& loop, Moment moment, Guards& guards);
  ValueId VariableAt(const std::string& variable, int64_t time);
  ValueId Given(Step::Kind kind, const std::string& key, const std::string& name,
                const Tensor& value);
  int StepOf(int node, const KernelRun* run, Moment moment);

  const KernelRun* RunAt(int node, Moment moment);
  Pass PassAt(Edge guard, Moment moment);
  Moment LastPassOf(Edge guard, Moment moment);
  [[nodiscard]] std::optional<int64_t> BranchOf(ValueId guard) const;

  const CallGraph& call_;
  const NodeRuns& runs_;
  std::deque<Step> steps_;
  std::map<std::tuple<int, const KernelRun*, Moment>, int> op_steps_;
  std::map<std::pair<Step::Kind, std::string>, int> given_steps_;
  std::map<std::string, std::vector<Write>> writes_;  // In the order of their times.
  std::map<int, std::map<std::pair<uint64_t, int64_t>, const KernelRun*>> runs_by_pass_;
  // For an inner loop's condition: its last run in each pass of the loop around it.
  std::map<int, std::map<std::pair<uint64_t, int64_t>, const KernelRun*>> last_inner_passes_;
  std::map<std::string, std::vector<const KernelRun*>> runs_by_name_;
  std::unordered_map<uint64_t, int64_t> frame_starts_;
  int depth_ = 0;
};

}  // namespace tfreplay
