// Lets a command that measures or watches take part in a replay.
#pragma once

#include "replay/running_call.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// With a probe, no call is sent ahead: between Answered and the next Sending the worker is idle,
// but for calls that overlapped in the recording. The replay's own calls pass through too.
class ReplayProbe {
 public:
  virtual ~ReplayProbe() = default;

  virtual void Starting(WorkerOptions& worker) = 0;
  virtual void Started(const Worker& /*worker*/) {}
  virtual void Sending(const RunningCall& call, ipc::Call& command) = 0;
  // After it has been judged.
  virtual void Answered(const RunningCall& call, const ipc::Reply& reply) = 0;
};

ReplayResult Replay(Recording& source, const ReplayOptions& options, ReplayProbe& probe);

}  // namespace tfreplay
