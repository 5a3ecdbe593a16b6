// Keeps track of a source's sessions, and turns each recorded call into a RunningCall for the
// scheduler. Calls must come in the order in which they began. Not thread-safe.
#pragma once

#include <map>
#include <memory>

#include "calls/signatures.h"
#include "replay/running_call.h"
#include "replay/setup_report.h"
#include "replay/survey.h"

namespace tfreplay {

class CallPreparer {
 public:
  // The references must outlive the preparer.
  struct Context {
    const AvailableOps& available;
    const Survey& survey;
    const Settings& settings;
    Findings& findings;
    SetupReport& setups;
    std::shared_ptr<State> files;
  };

  explicit CallPreparer(Context context) : context_(std::move(context)) {}

  // Adapts the request, in place, to this TensorFlow and machine, unless the call cannot run.
  RunningCall Prepare(CallBegin& begin, ReplayedProcess& process);
  // Learns a new session's devices from its reply. Throws Error if it lacks the requested GPUs.
  void NoteReply(const RunningCall& call, const Response& response);

  // Returns null for an unknown session.
  [[nodiscard]] std::shared_ptr<ReplayedSession> Find(CallId session) const;
  // Returns whether the session was known.
  bool Remove(CallId session) { return sessions_.erase(session) > 0; }
  void RemoveSessionsOf(ProcessId process);

 private:
  struct OwnedSession {
    ProcessId process;
    std::shared_ptr<ReplayedSession> session;
  };

  void AddSession(const CallBegin& begin, const ReplayedProcess& process);
  void Plan(RunningCall& call, const Request& request) const;
  FindingId ObstacleTo(const RunningCall& call, const Request& request);
  FindingId ObstacleInFeeds(ReplayedSession& session, const Request& request);
  void Adapt(Request& request, RunningCall& call);

  Context context_;
  Signatures signatures_;
  std::map<CallId, OwnedSession> sessions_;
};

}  // namespace tfreplay
