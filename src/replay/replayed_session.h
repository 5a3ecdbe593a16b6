// Holds what a replay knows about one session or eager context: its graph, and the doubts about its
// state.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "calls/session_model.h"
#include "graph/placement.h"
#include "replay/available_ops.h"
#include "replay/influence_doubts.h"
#include "replay/workspace_map.h"

namespace tfreplay {

// Not thread-safe.
class ReplayedSession {
 public:
  // The references must outlive the session.
  struct Context {
    const AvailableOps& available;
    const OpTable& recorded_ops;
    Findings& findings;
    std::shared_ptr<State> files;
    Supplied supplied;
    // Fits a serialised ConfigProto to the setup. An eager call carries its own.
    std::function<std::string(const std::string&)> adapt_config;
  };
  struct Adapted {
    FindingId incompatibility = FindingId::kNone;
    std::set<std::string> moved_devices;
  };

  ReplayedSession(Context context, const Request& maker);

  [[nodiscard]] const Supplied& supplied() const { return context_.supplied; }
  [[nodiscard]] SessionModel& model() { return model_; }

  void SetDevices(const std::vector<Device>& recorded, const std::vector<Device>& here);

  // Adapts a serialised GraphDef, in place, to this TensorFlow and machine, and adds it to the
  // model.
  Adapted AddGraph(std::string& graph);
  // Does the same for an eager call's ops, which are not added to the model. A call with an
  // incompatibility must not run. The reference is valid until the next AdaptOps or RemoveFunction.
  const Adapted& AdaptOps(std::string& graph);
  void RemoveFunction(const std::string& name);

  // Why calls with this signature cannot run, if they cannot.
  FindingId ObstacleTo(const Signature& signature);

  // The influence of an op that would wait for another process, or null.
  [[nodiscard]] const Influence* OpThatNeedsNetwork(const Effects& effects) const;
  [[nodiscard]] bool gives_collectives() const { return has_peers && supplied().values; }

  CallPlan PlanFor(const Signature& signature);
  CallPlan PlanFor(Effects effects);
  // See FindRacingFetches. `effects` must be the signature's.
  const std::vector<std::string>& RacingFetchesOf(const Signature& signature,
                                                  const Effects& effects);

  std::vector<std::shared_ptr<State>> AddOutputs(const HandleMaker& maker,
                                                 const std::vector<Tensor>& outputs);
  void Release(HandleId handle);

  // Notes that the source lacks calls that changed this session's state.
  void NoteLeftOut(const CallsLeftOut& left_out);
  // Why recorded values must stand in for all of its streams, if they must.
  [[nodiscard]] FindingId left_out() const { return left_out_; }

  // Whether the graph names devices that the program may have lacked too.
  [[nodiscard]] bool guessed_devices() const { return guessed_devices_; }

  // Why the session, or one of its callables or partial runs, does not exist as it did.
  FindingId broken = FindingId::kNone;
  std::map<CallId, FindingId> broken_handles;
  bool has_peers = false;  // See kHasPeers.
  WorkspaceMap workspaces;
  std::vector<std::string> ordered_nodes;  // See Survey.
  // Set if the program closed the session while calls were open that the replay runs later.
  bool stays_open = false;
  // The call that is blamed if a snapshot differs, and then the last such call that has a verdict.
  CallId last_writer = CallId::kNone;
  std::pair<CallId, Verdict> judged_writer;

 private:
  FindingId FindingFor(const Obstacle& obstacle);
  CallPlan::Input InputFor(const Influence& influence);
  const std::shared_ptr<State>& StateFor(const Influence& influence);
  std::set<std::string> MoveDevices(tf::GraphDef& graph);
  bool AdaptConfigs(tf::GraphDef& graph) const;

  Context context_;
  bool is_eager_;
  bool was_remote_;
  bool names_remote_jobs_ = false;
  bool knows_devices_ = false;
  bool guessed_devices_ = false;
  bool has_obstacles_ = false;
  bool lacks_writes_ = false;
  FindingId left_out_ = FindingId::kNone;
  Porter porter_;
  DeviceMap devices_{{}, {}};
  SessionModel model_;
  std::map<std::string, std::shared_ptr<State>> states_;
  std::unordered_map<std::string, std::pair<std::string, Adapted>> adapted_ops_;
  size_t adapted_bytes_ = 0;
  // When the graph grows, the plans that a new node could change are dropped.
  std::map<const Signature*, CallPlan> plans_;
  std::map<const Signature*, std::vector<std::string>> racing_fetches_;
};

}  // namespace tfreplay
