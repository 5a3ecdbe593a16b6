// Adapts the graphs of one session to another version of TensorFlow, so that as much as possible
// can run.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/op_table.h"
#include "graph/signature.h"

namespace tfreplay {

// Why a node cannot run here.
struct Obstacle {
  enum class Kind { kPython, kMissingOp, kUnknownAttr, kUnsupportedType };
  Kind kind;
  std::string node;
  std::string op;
  std::string detail;  // The attr, or the dtype.

  // "has no op Foo", and so on.
  [[nodiscard]] std::string Description() const;
};

// One Porter serves one session, and must see its graphs in order: it remembers the nodes that it
// has removed.
class Porter {
 public:
  enum class UnknownAttrs { kRefused, kIgnored };  // TensorFlow 1 refuses them; 2 ignores them.

  enum class Python { kLacking, kSupplied };

  struct Result {
    bool changed = false;
    std::vector<Obstacle> obstacles;      // One for each node that is itself at fault.
    std::set<std::string> dropped_attrs;  // As "Op.attr", where the value may matter.
  };

  // `here` has this TensorFlow's ops. `recorded` has the recorded one's, which give the attrs'
  // defaults; it may be empty. Both must outlive the Porter.
  Porter(const OpTable& here, const OpTable& recorded, UnknownAttrs unknown_attrs,
         Python python = Python::kLacking)
      : here_(here), recorded_(recorded), unknown_attrs_(unknown_attrs), python_(python) {}

  // Drops the attrs that this TensorFlow lacks, if they have their default values. Removes the
  // nodes that cannot run and all that depend on them, since TensorFlow would otherwise refuse the
  // whole graph.
  Result Port(tf::GraphDef& part);

  // The same for an eager op, which is no part of any graph. Returns what keeps it from running.
  std::optional<Obstacle> PortOp(tf::NodeDef& op, Result& result) const;
  void RemoveFunction(const std::string& name);

  // What keeps a call from running, if anything.
  [[nodiscard]] const Obstacle* ObstacleTo(const Signature& signature) const;

 private:
  std::optional<Obstacle> PortNode(tf::NodeDef& node, Result& result) const;
  void PortFunctions(tf::FunctionDefLibrary& library, Result& result);
  [[nodiscard]] const Obstacle* ObstacleInCallees(const tf::NodeDef& node) const;
  void RemoveDependents(tf::GraphDef& part);

  const OpTable& here_;
  const OpTable& recorded_;
  UnknownAttrs unknown_attrs_;
  Python python_;
  std::set<std::string> functions_;
  std::unordered_map<std::string, Obstacle> broken_functions_;
  std::unordered_map<std::string, Obstacle> removed_;
};

}  // namespace tfreplay
