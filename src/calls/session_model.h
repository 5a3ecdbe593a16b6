// One session or eager context, as far as its calls tell: its graph, its functions, and what each
// of its handles stands for.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/effects.h"
#include "graph/op_roles.h"
#include "tfreplay/recording.h"

namespace tfreplay {

// What is needed of an eager call to name its outputs, once they are known.
struct HandleMaker {
  HandleId first_output = HandleId::kNone;
  Influence::Kind kind = Influence::Kind::kOtherState;
  std::string op;
  std::string label;  // For a variable, as is the next.
  DType dtype = DType::kInvalid;
};

class SessionModel {
 public:
  // `ops` must outlive the model.
  explicit SessionModel(const OpTable& ops) : roles_(graph_, ops) {}

  [[nodiscard]] const Graph& graph() const { return graph_; }
  void AddGraph(tf::GraphDef part, Graph::LargeConstants constants = Graph::LargeConstants::kDrop) {
    graph_.Add(std::move(part), constants);
  }
  void RemoveFunction(const std::string& name);

  Effects EffectsOf(const Signature& signature) { return FindEffects(roles_, signature); }

  struct EagerCall {
    Effects effects;
    HandleMaker maker;
  };
  EagerCall Describe(const Request& execute);

  // Returns the states that are new.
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
  States states_;
  std::unordered_map<HandleId, States::iterator> handles_;
};

// The one node of an Execute's graph. Blank if there is none.
tf::NodeDef OpOf(const Request& execute);

}  // namespace tfreplay
