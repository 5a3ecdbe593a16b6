// Keeps track of a stream's sessions, and readies each call for the scheduler.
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

  // Fits the request to this TensorFlow and machine, unless the call has an obstacle.
  RunningCall Prepare(CallBegin& begin, ReplayedProcess& process);
  void NoteReply(const RunningCall& call, const Response& response);

  // Null if it is not known.
  [[nodiscard]] std::shared_ptr<ReplayedSession> Find(CallId session) const;
  // Returns whether it was known.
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
