// The two Launchers of TensorFlow workers. Both give a process that has run nothing, in a sandbox
// of its own; they differ in what a start costs.
#pragma once

#include <list>
#include <mutex>

#include "runtime/installation.h"
#include "runtime/launcher.h"

namespace tfreplay {

class ForkClient;

// Loads TensorFlow anew for each worker.
class WorkerLauncher final : public Launcher {
 public:
  explicit WorkerLauncher(Installations& installations) : installations_(installations) {}
  std::unique_ptr<Runtime> Start(const Launch& launch) override;

 private:
  Installations& installations_;
};

// Keeps TensorFlow loaded, and forks each worker from that. TensorFlow reads some environment
// variables while it loads, so the pool has one loaded process for each library and environment.
//
// The forks of one process share its addresses, and some of TensorFlow's hash tables are ordered by
// address. So a difference between two runs of one setup may show only between new workers.
class WorkerPool final : public Launcher {
 public:
  explicit WorkerPool(Installations& installations) : installations_(installations) {}
  std::unique_ptr<Runtime> Start(const Launch& launch) override;
  // Begins to load what such a launch will need, and returns at once. Throws Error.
  void Preload(const Launch& launch);

 private:
  struct Loaded {
    fs::path library;
    Environment environment;
    std::shared_ptr<ForkClient> server;
  };

  std::shared_ptr<ForkClient> ServerFor(const Installation& installation,
                                        const Environment& environment);

  Installations& installations_;
  std::mutex mutex_;
  std::list<Loaded> loaded_;  // The latest to be used comes first.
};

// What one command starts its workers with.
struct Launchers {
  Installations installations;
  WorkerLauncher fresh{installations};
  WorkerPool warm{installations};
};

// A new worker on an installation that has been found already. Throws Error.
std::unique_ptr<Runtime> StartWorker(const Installation& installation, const Launch& launch);

}  // namespace tfreplay
