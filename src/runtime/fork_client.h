// The client of one fork server: a process that has loaded one TensorFlow under one environment,
// and forks workers. ipc/fork_messages.h has the protocol.
#pragma once

#include <memory>
#include <mutex>

#include "base/descriptor.h"
#include "runtime/installation.h"
#include "runtime/worker_process.h"

namespace tfreplay {

// Thread-safe. Each worker keeps its server alive, so this must be owned by a shared_ptr.
class ForkClient : public std::enable_shared_from_this<ForkClient> {
 public:
  // Returns while the server is still loading. Throws Error if it cannot be started at all.
  ForkClient(const Installation& installation, const Environment& environment);
  ForkClient(const ForkClient&) = delete;
  ForkClient& operator=(const ForkClient&) = delete;
  ~ForkClient();

  // Of the options, only the descriptors count. Null if the server did not load, cannot fork or has
  // died; SpawnWorker then does the job, or finds out what is wrong.
  std::unique_ptr<WorkerProcess> Fork(const SpawnOptions& options);

 private:
  // Hands the server one end of a new keeper's socket.
  bool AskForKeeper(const Descriptor& keepers_end);

  std::mutex mutex_;
  Descriptor socket_;
  std::optional<ChildProcess> server_;
  std::optional<bool> can_fork_;  // Nothing while the server may still be loading.
};

}  // namespace tfreplay
