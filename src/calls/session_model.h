// Models one session or eager context, as far as its calls reveal it: its graph, its functions, and
// the state behind each of its handles.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/effects.h"
#include "graph/op_roles.h"
#include "graph/workspaces.h"
#include "tfreplay/recording.h"

namespace tfreplay {

// What AddOutputs needs to know about an eager call, kept from its beginning to its end.
struct HandleMaker {
  HandleId first_output = HandleId::kNone;
  Influence::Kind kind = Influence::Kind::kOtherState;
  std::string op;
  std::string label;  // This and `dtype` are set only for a variable.
  DType dtype = DType::kInvalid;
  int32_t kept_outputs = 0;
  bool is_function = false;
  std::string
      state_op;  // The op that makes the state. It differs from `op` for a function's table.

  [[nodiscard]] bool MakesHandle(const std::vector<Tensor>& outputs, size_t index) const {
    return IsHandle(outputs[index].dtype()) || index + kept_outputs >= outputs.size();
  }
};

// A model must not be copied or moved, since its members point at each other. Not thread-safe.
class SessionModel {
 public:
  // `ops` must outlive the model.
  explicit SessionModel(const OpTable& ops) : roles_(graph_, ops), workspaces_(graph_, ops) {}

  [[nodiscard]] const Graph& graph() const { return graph_; }
  void AddGraph(tf::GraphDef&& part,
                Graph::LargeConstants constants = Graph::LargeConstants::kDrop) {
    graph_.Add(std::move(part), constants);
  }
  void RemoveFunction(const std::string& name);

  Effects EffectsOf(const Signature& signature);

  struct EagerCall {
    Effects effects;
    HandleMaker maker;
  };
  EagerCall Describe(const Request& execute);

  // Adds the handles among an eager call's outputs. Returns the states that had no handle before.
  std::vector<Influence> AddOutputs(const HandleMaker& maker, const std::vector<Tensor>& outputs);
  // Returns the name of the state, if that was its last handle.
  std::optional<std::string> Release(HandleId handle);

  // Null if no known call made it, or it has been released.
  [[nodiscard]] const Influence* StateOf(HandleId handle) const;
  // The variable or table that an entry is about.
  std::optional<Influence> StateOf(const Snapshot::Entry& entry);

 private:
  struct Shared {
    Influence state;
    int handles = 0;
  };
  using States = std::map<std::string, Shared>;

  Graph graph_;
  RoleFinder roles_;
  WorkspaceFinder workspaces_;
  States states_;
  std::unordered_map<HandleId, States::iterator> handles_;
};

// The graph of an Execute or an EagerOps call. Empty if it does not parse.
tf::GraphDef OpsOf(const Request& eager);
// The one node of an Execute's graph. Blank if there is none.
tf::NodeDef OpOf(const Request& execute);

}  // namespace tfreplay
