#pragma once

#include <map>
#include <set>
#include <string>

#include "graph/op_roles.h"
#include "graph/placement.h"
#include "replay/call_plan.h"
#include "replay/target.h"

namespace tfreplay {

// What a replay knows about one session: its graph, and the doubts about its state.
class ReplayedSession {
 public:
  // All must outlive the session.
  struct Context {
    const Target& target;
    const OpTable& recorded_ops;
    Findings& findings;
    State& files;
  };

  struct Adapted {
    CauseId incompatibility = CauseId::kNone;
    std::set<std::string> moved_devices;
  };

  ReplayedSession(const Context& context, bool was_remote);

  void SetDevices(const std::vector<Device>& recorded, const std::vector<Device>& here);

  // Fits a serialised GraphDef to this TensorFlow and this machine, in place, and learns it.
  Adapted AddGraph(std::string& graph);

  // Why calls with this signature cannot run, if they cannot.
  CauseId ObstacleTo(const Signature& signature);
  // Lives as long as the session.
  const CallPlan& PlanFor(const Signature& signature);

  // Whether the graph names devices that the program may have lacked too.
  [[nodiscard]] bool guessed_devices() const { return guessed_devices_; }

  // Why the session, or one of its callables or partial runs, does not exist as it did.
  CauseId broken = CauseId::kNone;
  std::map<CallId, CauseId> broken_handles;

 private:
  CauseId CauseOf(const Obstacle& obstacle);
  CallPlan::Input InputFor(const Influence& influence);

  Context context_;
  bool was_remote_;
  bool knows_devices_ = false;
  bool guessed_devices_ = false;
  bool has_obstacles_ = false;
  Porter porter_;
  DeviceMap devices_{{}, {}};
  Graph graph_;
  RoleFinder roles_;
  std::map<std::string, State> states_;
  // Plans are made anew when the graph grows, as a name may have come to mean something. Calls in
  // flight still use the old ones.
  std::deque<CallPlan> plans_;
  std::map<const Signature*, const CallPlan*> current_plans_;
  std::set<const Signature*> unsettled_;
};

}  // namespace tfreplay
