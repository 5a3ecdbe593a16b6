// Runs calls in the recorded order. A call starts once every call that ended before it in the
// recording has finished. Calls that overlapped in the recording run at the same time.
//
// Consecutive calls that cannot block are sent ahead, without waiting for replies. Reading and
// judging then overlap with TensorFlow's work.
//
// A call that takes recorded values or files is held back until its CallEnd, since only then has
// the source delivered them all. No other call can be waiting for it, because recorded values
// replace the queues.
#pragma once

#include <deque>
#include <map>

#include "replay/call_review.h"
#include "replay/file_bundle.h"
#include "replay/idle_settings.h"
#include "replay/probe.h"

namespace tfreplay {

// Each call that it is given reaches the CallReview exactly once, unless the replay stops early.
// Not thread-safe.
class Scheduler {
 public:
  // All arguments must outlive the scheduler. `probe` may be null.
  Scheduler(const ReplayOptions& options, Findings& findings, Excuses& excuses, CallReview& review,
            FileBundle& files, ReplayProbe* probe)
      : options_(options),
        findings_(findings),
        excuses_(excuses),
        review_(review),
        files_(files),
        probe_(probe) {}

  // Starts a call. `call.recorded` must be set already if no other call overlaps it. Such a call,
  // unless it is sent ahead, has finished on return, and its reply is returned.
  std::optional<Response> Begin(RunningCall call, Request request);
  // Gives a recorded value to the open calls that it may belong to.
  void AddValue(const ValueTaken& taken);
  [[nodiscard]] bool HoldsCallsOf(const ReplayedSession& session) const;
  // Waits for an open call that has now ended in the recording, and judges it. Returns the call and
  // its reply, if it has one.
  std::optional<std::pair<RunningCall, Response>> End(CallEnd end);

  // Sends a command after the calls that were sent ahead, without waiting for their verdicts.
  void SendInOrder(ReplayedProcess& process, RuntimeCommand command) const;

  // Finishes the calls that were sent ahead.
  void Drain();

  enum class Ending { kOrderly, kAbrupt };
  // Judges the calls of a process that never ended in the recording.
  void FinishProcess(const ReplayedProcess& process, Ending ending);

  [[nodiscard]] bool AnyOpenUpTo(uint64_t last_call) const {
    return !open_.empty() && Number(open_.begin()->first) <= last_call;
  }

  [[nodiscard]] const std::vector<std::string>& log_of_first_death() const {
    return log_of_first_death_;
  }

  [[nodiscard]] const Activity& activity() const { return activity_; }

 private:
  void NoteRaces(RunningCall& call);
  // Sends the call and returns true, or judges it as not run and returns false.
  bool Start(RunningCall& call, Request request, bool in_order);
  // Starts an open call if it was held. Returns false if it could not be started.
  bool Resume(RunningCall& call);
  void FinishOldest();
  std::optional<Response> Finish(RunningCall& call, FindingId if_it_blocks);
  std::optional<RuntimeReply> Await(const RunningCall& call, Seconds limit);
  FindingId FindingForDeath(const RunningCall& call, Seconds limit);
  [[nodiscard]] Seconds LimitFor(const RunningCall& call) const;

  const ReplayOptions& options_;
  Findings& findings_;
  Excuses& excuses_;
  CallReview& review_;
  FileBundle& files_;
  ReplayProbe* probe_;
  std::map<CallId, RunningCall> open_;  // Begun, and not yet ended in the recording.
  std::map<CallId, Request> held_;
  std::deque<RunningCall> ahead_;
  Activity activity_;
  size_t bytes_ahead_ = 0;
  std::vector<std::string> log_of_first_death_;
  Seconds longest_ahead_{};  // The longest time limit among the calls that were sent ahead.
};

}  // namespace tfreplay
