// Lets a command that measures, watches or compares take part in a replay.
#pragma once

#include "replay/running_call.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// What the calls are judged against.
enum class Reference {
  kRecording,
  kBase,        // What the probe puts in the recorded results' place.
  kLockedBase,  // Likewise, and the probe copies the base's variables across after each call.
};

// With a probe, no call is sent ahead: between Answered and the next Sending the worker is idle,
// but for calls that overlapped in the recording. The replay's own calls pass through too.
class ReplayProbe {
 public:
  virtual ~ReplayProbe() = default;

  [[nodiscard]] virtual Reference reference() const { return Reference::kRecording; }
  // Ends the replay early.
  [[nodiscard]] virtual bool is_done() const { return false; }

  virtual void Starting(WorkerOptions& /*worker*/) {}
  virtual void Started(const Worker& /*worker*/) {}
  virtual void Sending(const RunningCall& call, ipc::Call& command) = 0;
  // Before it is judged.
  virtual void Judging(RunningCall& /*call*/, const ipc::Reply& /*reply*/) {}
  // Once for every call, answered or not. `worst` is the finding behind its verdict, or null.
  virtual void Concluded(const RunningCall& /*call*/, const Finding* /*worst*/) {}
  // After it has been judged.
  virtual void Answered(const RunningCall& /*call*/, const ipc::Reply& /*reply*/) {}
};

ReplayResult Replay(Recording& source, const ReplayOptions& options, ReplayProbe& probe);

}  // namespace tfreplay
