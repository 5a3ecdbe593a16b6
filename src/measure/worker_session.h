// One session, alone in its worker. Thread-safe.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>
#include "runtime/settings.h"
#include "runtime/worker.h"
#include "tfreplay/cluster.h"

namespace tfreplay {

class WorkerSession {
 public:
  // Throws Error if the options cannot be met.
  explicit WorkerSession(const ClusterOptions& options);

  // Past `limit` the worker is killed. Any failure is the response's status.
  ipc::Reply Call(ipc::Call call, Seconds limit);
  void MeterMemory(ipc::MeterMemory::Action action);
  void Freeze(bool frozen) const { worker_->Freeze(frozen); }
  void Kill() { worker_->KillAsHung(); }

  [[nodiscard]] bool is_alive() const { return !worker_->death(); }
  [[nodiscard]] const std::string& version() const { return worker_->info().version; }
  [[nodiscard]] const std::vector<Device>& devices() const { return devices_; }

 private:
  const Settings settings_;
  std::optional<ScratchFolder> scratch_;
  std::optional<Worker> worker_;
  std::atomic<uint64_t> last_id_{0};
  std::vector<Device> devices_;
};

Request RequestFor(const ClusterStep& step);
ipc::Burst BurstFor(const Repetition& repetition);
// How long to wait for a whole burst, if one run may take `limit`.
Seconds LimitFor(const Repetition& repetition, Seconds limit);
ClusterRun RunOf(ipc::Reply reply);

}  // namespace tfreplay
