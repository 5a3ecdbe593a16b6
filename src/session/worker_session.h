// A WorkerSession runs one TensorFlow session, alone in a worker of its own, under a Setup. The
// public Session and Cluster are both built on it.
#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "runtime/launcher.h"
#include "runtime/settings.h"
#include "tfreplay/session.h"
#include "tfreplay/setup.h"

namespace tfreplay {

// Thread-safe. The first call must be the NewSession.
class WorkerSession {
 public:
  struct Options {
    Setup setup;
    // If set, TensorFlow reads only these, writes only in a scratch folder, and has no network.
    std::optional<std::vector<fs::path>> confine_to;
    std::vector<fs::path> op_libraries;
    // Sending a call may stall for its limit, or for this long if that is longer.
    Seconds least_patience{0};
  };

  // Starts the worker. Throws Error.
  explicit WorkerSession(const Options& options);

  // Gives the call the next id and this session, and applies the settings to its request.
  void Prepare(RuntimeCall& call);
  // Runs a prepared call, and kills the worker if that takes longer than `limit`. Where TensorFlow
  // gave no answer the reply has no id, and its status says why.
  RuntimeReply Run(RuntimeCall call, Seconds limit);
  // Prepare, and then Run.
  RuntimeReply Call(RuntimeCall call, Seconds limit);

  [[nodiscard]] Runtime& runtime() const { return *runtime_; }
  [[nodiscard]] bool is_alive() const { return !runtime_->death(); }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Environment& environment() const { return environment_; }

 private:
  const Settings settings_;
  const Seconds least_patience_;
  Environment environment_ = CurrentEnvironment();
  std::optional<ScratchFolder> scratch_;
  std::unique_ptr<Runtime> runtime_;
  std::atomic<uint64_t> last_id_{0};
};

// A call of that kind, with those feeds and fetches.
Request RunRequest(CallKind kind, const NamedTensors& feeds,
                   const std::vector<std::string>& fetches);

}  // namespace tfreplay
