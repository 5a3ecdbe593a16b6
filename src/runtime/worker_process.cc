#include "runtime/worker_process.h"

#include "base/companion.h"

namespace tfreplay {
namespace {

class SpawnedWorker final : public WorkerProcess {
 public:
  explicit SpawnedWorker(const SpawnOptions& options) : child_(options) {}

  [[nodiscard]] pid_t pid() const override { return child_.pid(); }
  ExitStatus Stop(Seconds patience) override { return child_.Stop(patience); }

 private:
  ChildProcess child_;
};

}  // namespace

std::string WorkerProgram() { return FindCompanion("tfreplay-worker"); }

std::unique_ptr<WorkerProcess> SpawnWorker(const SpawnOptions& options) {
  return std::make_unique<SpawnedWorker>(options);
}

}  // namespace tfreplay
