#pragma once

#include <deque>
#include <map>

#include "replay/judge.h"

namespace tfreplay {

// Runs calls in the recorded order: each starts once all that had ended before it began have
// finished. Calls that overlapped run at once.
//
// Plain calls that follow each other are sent ahead, so that reading the next and judging the last
// overlap with TensorFlow's work.
class Scheduler {
 public:
  Scheduler(const ReplayOptions& options, Findings& findings, Excuses& excuses, Judge& judge)
      : options_(options), findings_(findings), excuses_(excuses), judge_(judge) {}

  // `call.recorded` is set already if nothing happened between its beginning and its end. A call
  // that yields something for later ones is then finished on return, with its reply.
  std::optional<Response> Begin(RunningCall call, Request request);
  // The call is not run, for this reason.
  void Skip(const RunningCall& call, CauseId cause);
  // Returns the call and its reply, if it has one.
  std::optional<std::pair<RunningCall, Response>> End(CallEnd end);

  // Finishes the calls that were sent ahead.
  void Drain();

  enum class Ending { kOrderly, kAbrupt };
  // Judges the calls of a process that never ended in the recording.
  void FinishProcess(const ReplayedProcess& process, Ending ending);

  [[nodiscard]] bool AnyOpenUpTo(uint64_t last_call) const {
    return !open_.empty() && Number(open_.begin()->first) <= last_call;
  }

 private:
  void NoteRaces(RunningCall& call);
  void FinishOldest();
  std::optional<Response> Finish(const RunningCall& call, CauseId if_it_blocks);
  std::optional<ipc::Reply> Await(const RunningCall& call, Seconds limit);
  CauseId CauseOfDeath(const RunningCall& call, Seconds limit);
  [[nodiscard]] Seconds LimitFor(const RunningCall& call) const;

  const ReplayOptions& options_;
  Findings& findings_;
  Excuses& excuses_;
  Judge& judge_;
  std::map<CallId, RunningCall> open_;  // Begun, and not yet ended in the recording.
  std::deque<RunningCall> ahead_;
  size_t bytes_ahead_ = 0;
  Seconds longest_ahead_{};  // Of the limits of the calls that were sent ahead.
};

}  // namespace tfreplay
