// Replays one source on two setups at once, and compares each call of one with the same call of the
// other. The base runs on a thread of its own, and hands over its outcomes through a Mailbox.
#pragma once

#include <functional>
#include <memory>

#include "replay/outcome.h"
#include "runtime/worker_launchers.h"
#include "source/source.h"

namespace tfreplay {

using ShowProgress = std::function<void(const std::string&)>;

struct CompareOptions {
  ReplayOptions replay;
  Setup base;
  ShowProgress progress = [](const std::string& /*text*/) {};
  // Copies of the options share these, and so their warm workers.
  std::shared_ptr<Launchers> launchers = std::make_shared<Launchers>();
  Launcher* trials = &launchers->warm;  // One of those, for calls that are run again.
  // From CompleteBase. If it is set, the two setups have the same TensorFlow.
  std::optional<std::string> required_version;
};

enum class Coupling {
  kLocked,  // Each call starts from the base's variables.
  kFree,
  kNudged,  // Free, with each variable moved by one ULP whenever it is given a fresh value.
};

// The largest difference in a call's outputs and variables, each relative to its largest value.
struct DriftPoint {
  CallId call = CallId::kNone;
  double error = 0;
};

// The first call that failed, with its outcome on each side.
struct Failure {
  CallInState call;
  bool runs_graph = false;
  Outcome own;
  Outcome base;
  std::optional<DatasetInvocation> invocation;  // Set if that is what failed, during the call.
};

struct LockstepResult {
  ReplayResult replay;  // Where it says "recorded", read "on the base".
  std::string base_version;
  std::optional<Failure> first_failure;
  std::vector<DriftPoint> drift;  // Empty for Coupling::kLocked.
};

LockstepResult RunInLockstep(const SourceOpener& open, const CompareOptions& options,
                             Coupling coupling);

// The source's first process. It is blank if there is none.
ProcessBegin RecordedProcess(Recording& source);
// The version that it ran on. Empty if it is not known.
std::string RecordedVersion(Recording& source);

}  // namespace tfreplay
