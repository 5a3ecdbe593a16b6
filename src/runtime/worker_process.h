// A WorkerProcess is the process behind a Worker: either our own child, or a fork of a process that
// has already loaded TensorFlow.
#pragma once

#include <memory>

#include "base/process.h"

namespace tfreplay {

// A gigabyte of libraries may be on a slow network disk.
constexpr Seconds kLoadLimit{300};

// Destroying it kills the process. Not thread-safe.
class WorkerProcess {
 public:
  WorkerProcess() = default;
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  virtual ~WorkerProcess() = default;

  // No other process can get this id before Stop is called.
  [[nodiscard]] virtual pid_t pid() const = 0;
  // Waits up to `patience` for it to end by itself, then kills it.
  virtual ExitStatus Stop(Seconds patience) = 0;
};

// The path of tfreplay-worker. Throws Error.
std::string WorkerProgram();

// Starts a new process, which has yet to load TensorFlow. Throws Error.
std::unique_ptr<WorkerProcess> SpawnWorker(const SpawnOptions& options);

}  // namespace tfreplay
