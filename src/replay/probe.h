// A probe lets a command that measures, watches or compares take part in a replay. The replay calls
// it, on the replay's own thread, at each stage of each call.
#pragma once

#include "replay/running_call.h"
#include "runtime/launcher.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// With a probe, no call is sent ahead. The runtime is therefore idle between Answered and the next
// Sending, except for calls that overlapped in the recording. The probe also sees the calls that
// the replay adds for snapshots.
class ReplayProbe {
 public:
  virtual ~ReplayProbe() = default;

  // Against a base, Judging must put the base's results in the place of the recorded ones.
  [[nodiscard]] virtual Reference reference() const { return Reference::kRecording; }
  // The base's setup, if a referee is to run calls again on it. Judging must then set `in_state`.
  [[nodiscard]] virtual const Setup* setup_for_referee() const { return nullptr; }
  // Returning true ends the replay early.
  [[nodiscard]] virtual bool is_done() const { return false; }

  // These come before and after the runtime of each recorded process starts.
  virtual void Starting(Launch& /*launch*/) {}
  virtual void Started(const Runtime& /*runtime*/) {}
  // Comes just before a call is sent, and may change the command.
  virtual void Sending(const RunningCall& call, RuntimeCall& command) = 0;
  // Comes when a call has its reply, before the call is judged.
  virtual void Judging(RunningCall& /*call*/, const RuntimeReply& /*reply*/) {}
  // Comes once for every call, answered or not. `worst` is the finding behind its verdict, or null.
  virtual void Concluded(const RunningCall& /*call*/, const Finding* /*worst*/) {}
  // Comes after Concluded, for a call that had a reply.
  virtual void Answered(const RunningCall& /*call*/, const RuntimeReply& /*reply*/) {}
};

// As the public Replay, on new workers.
ReplayResult Replay(Recording& source, const ReplayOptions& options, ReplayProbe& probe);
// The same, on whatever the launcher starts. `probe` may be null.
ReplayResult Replay(Recording& source, const ReplayOptions& options, Launcher& launcher,
                    ReplayProbe* probe);

}  // namespace tfreplay
