// Lets a command that measures, watches or compares take part in a replay.
#pragma once

#include "replay/running_call.h"
#include "runtime/launcher.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// With a probe, no call is sent ahead: between Answered and the next Sending the runtime is idle,
// but for calls that overlapped in the recording. The replay's own calls pass through too.
class ReplayProbe {
 public:
  virtual ~ReplayProbe() = default;

  // Against a base, Judging must put the base's results in the place of the recorded ones.
  [[nodiscard]] virtual Reference reference() const { return Reference::kRecording; }
  // Ends the replay early.
  [[nodiscard]] virtual bool is_done() const { return false; }

  // Around the start of each recorded process's runtime.
  virtual void Starting(Launch& /*launch*/) {}
  virtual void Started(const Runtime& /*runtime*/) {}
  virtual void Sending(const RunningCall& call, RuntimeCall& command) = 0;
  // Before it is judged.
  virtual void Judging(RunningCall& /*call*/, const RuntimeReply& /*reply*/) {}
  // Once for every call, answered or not. `worst` is the finding behind its verdict, or null.
  virtual void Concluded(const RunningCall& /*call*/, const Finding* /*worst*/) {}
  // After it has been judged.
  virtual void Answered(const RunningCall& /*call*/, const RuntimeReply& /*reply*/) {}
};

// As the public Replay, on new workers.
ReplayResult Replay(Recording& source, const ReplayOptions& options, ReplayProbe& probe);
// The same, on whatever the launcher starts. `probe` may be null.
ReplayResult Replay(Recording& source, const ReplayOptions& options, Launcher& launcher,
                    ReplayProbe* probe);

}  // namespace tfreplay
