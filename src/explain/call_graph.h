// A CallGraph is the graph of the call that is being explained, as the user wrote it, with its
// functions inlined. It also holds the call's feeds and the values of its variables.
#pragma once

#include "calls/call_reader.h"
#include "compare/trial.h"

namespace tfreplay {

class CallGraph {
 public:
  using Edge = FlatGraph::Edge;

  // What is known of a node before it runs.
  struct Facts {
    std::vector<Port> inputs;
    std::vector<Port> outputs;
    std::vector<std::string> variables;  // For each input, the variable that it is a handle of.
    bool is_constant = false;            // It depends on nothing but constants.
    // Its inputs and variables are all that it needs, so it can be run alone.
    bool is_self_contained = true;
  };

  // Reads the call from the experiment's file. `op_list` defines any ops that the file does not.
  // Throws Error if the call's session is missing.
  CallGraph(const Experiment& experiment, CallInState state, const std::string& op_list,
            CompiledCalls compiled);
  CallGraph(const CallGraph&) = delete;
  CallGraph& operator=(const CallGraph&) = delete;

  [[nodiscard]] const CallReader::Call& call() const { return call_; }
  [[nodiscard]] const Graph& graph() const { return call_.session->model.graph(); }
  [[nodiscard]] const FlatGraph& flat() const { return flat_; }
  [[nodiscard]] const FlatGraph::Node& node(int index) const { return flat_.nodes[index]; }
  [[nodiscard]] const Facts& facts(int node) const { return facts_[node]; }
  [[nodiscard]] const std::string& recorded_ops() const { return recorded_ops_; }

  // The variable that an edge is the handle of, or a reference to. Empty if there is none.
  [[nodiscard]] std::string VariableAt(Edge edge) const;
  // Returns the variable with its value before the call, or null if it is unknown.
  [[nodiscard]] const Variable* FindVariable(const std::string& name) const;
  [[nodiscard]] std::string SourceLine(int node) const;
  // The op's definition, or the signature of the function that it names. Null if unknown.
  [[nodiscard]] const tf::OpDef* FindOp(const std::string& op) const;
  // What the paths of a called function's nodes start with, once it is spelled out.
  [[nodiscard]] std::string ScopeOf(const FlatGraph::Node& call) const {
    return call.definition == call_.op.get() ? "" : call.path + "/";
  }

 private:
  void Learn(int node);
  bool IsConstant(int node, std::vector<bool>& is_known, int depth);

  std::string recorded_ops_;
  std::unique_ptr<Recording> source_;
  CallReader reader_;
  const OpTable& ops_ = reader_.ops();
  CallReader::Call call_;
  std::map<std::string, Variable> variables_;
  std::vector<fs::path> folders_;
  FlatGraph flat_;
  std::vector<Facts> facts_;
};

// A jit_compile function is one op unless each of the setups un-compiles it.
CompiledCalls CompiledCallsOn(const std::vector<Setup>& setups);

}  // namespace tfreplay
