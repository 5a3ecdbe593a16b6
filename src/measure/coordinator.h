// Runs queue runners on threads of its own, and gathers their errors. At the first error it stops
// them all and closes their queues, so that nothing waits on those for good. Thread-safe.
#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>
#include "session/worker_session.h"
#include "tfreplay/cluster.h"

namespace tfreplay {

class Coordinator {
 public:
  // Starts them. The session must outlive the coordinator.
  Coordinator(WorkerSession& session, std::vector<QueueRunner> runners, Seconds close_limit);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  ~Coordinator() { Stop(); }

  // Every error so far, under the code of the first.
  Status status();
  // A RunMetadata for each enqueue op that has finished a run.
  std::vector<std::string> Traces();
  // If they do not stop within the limit, the session is killed.
  Status Stop();

 private:
  void Enqueue(size_t runner, const std::string& op);
  void End(size_t runner, const std::string& op, const Status& status);
  void CancelAll();
  Status RunOp(const std::string& op, Seconds limit);

  WorkerSession& session_;
  const std::vector<QueueRunner> runners_;
  const Seconds close_limit_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<size_t> enqueuing_;  // Threads, for each runner.
  size_t unfinished_threads_ = 0;
  std::map<std::string, std::string> traces_;  // By op; empty until its first run has finished.
  bool has_waited_for_traces_ = false;
  std::vector<Status> errors_;
  std::atomic<bool> is_stopping_{false};
  std::vector<std::jthread> threads_;
};

}  // namespace tfreplay
