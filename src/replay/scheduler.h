// Runs calls in the recorded order: each starts once all that had ended before it began have
// finished. Calls that overlapped run at once.
//
// Plain calls that follow each other are sent ahead, so that reading the next and judging the last
// overlap with TensorFlow's work.
//
// A call that takes recorded values or files cannot start before the stream has brought them, so it
// is held until its end. Nothing waits for it meanwhile, as recorded values stand in for queues.
#pragma once

#include <deque>
#include <map>

#include "replay/call_review.h"
#include "replay/file_bundle.h"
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

  // `call.recorded` is set already if nothing happened between its beginning and its end. A call
  // that yields something for later ones is then finished on return, with its reply.
  std::optional<Response> Begin(RunningCall call, Request request);
  // For the open calls that it may belong to.
  void AddValue(const ValueTaken& taken);
  [[nodiscard]] bool HoldsCallsOf(const ReplayedSession& session) const;
  // Returns the call and its reply, if it has one.
  std::optional<std::pair<RunningCall, Response>> End(CallEnd end);

  // For a command that need not wait for the calls that were sent ahead to be judged.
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

 private:
  void NoteRaces(RunningCall& call);
  // Sends it, and returns true, or else judges it as not run.
  bool Start(RunningCall& call, Request request, bool in_order);
  // Likewise, for an open call that may have been held.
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
  size_t bytes_ahead_ = 0;
  std::vector<std::string> log_of_first_death_;
  Seconds longest_ahead_{};  // Of the limits of the calls that were sent ahead.
};

}  // namespace tfreplay
