#include "runtime/worker_launchers.h"

#include <algorithm>

#include "runtime/fork_client.h"
#include "runtime/worker.h"

namespace tfreplay {

std::unique_ptr<Runtime> StartWorker(const Installation& installation, const Launch& launch) {
  return std::make_unique<Worker>(installation, launch, SpawnWorker);
}

std::unique_ptr<Runtime> WorkerLauncher::Start(const Launch& launch) {
  return StartWorker(installations_.Find(launch.tensorflow), launch);
}

std::unique_ptr<Runtime> WorkerPool::Start(const Launch& launch) {
  const Installation& installation = installations_.Find(launch.tensorflow);
  // A fork would not repeat what TensorFlow logged while it was loading.
  if (launch.verbose) return StartWorker(installation, launch);
  const std::shared_ptr<ForkClient> server = ServerFor(installation, launch.environment);
  return std::make_unique<Worker>(installation, launch, [&](const SpawnOptions& options) {
    auto forked = server->Fork(options);
    return forked ? std::move(forked) : SpawnWorker(options);
  });
}

void WorkerPool::Preload(const Launch& launch) {
  if (!launch.verbose) ServerFor(installations_.Find(launch.tensorflow), launch.environment);
}

std::shared_ptr<ForkClient> WorkerPool::ServerFor(const Installation& installation,
                                                  const Environment& environment) {
  constexpr size_t kMostLoaded = 4;  // Each holds a few hundred megabytes.
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(loaded_, [&](const Loaded& one) {
    return one.library == installation.library && one.environment == environment;
  });
  if (found != loaded_.end()) {
    loaded_.splice(loaded_.begin(), loaded_, found);
  } else {
    loaded_.push_front({installation.library, environment,
                        std::make_shared<ForkClient>(installation, environment)});
    if (loaded_.size() > kMostLoaded) loaded_.pop_back();
  }
  return loaded_.front().server;
}

}  // namespace tfreplay
