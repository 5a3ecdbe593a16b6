// The client of one worker process. Thread-safe.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_map>

#include "base/process.h"
#include "base/scratch_folder.h"
#include "ipc/socket_stream.h"
#include "ipc/worker_messages.h"
#include "runtime/installation.h"

namespace tfreplay {

struct WorkerOptions {
  Installation installation;
  Environment environment = CurrentEnvironment();
  bool verbose = false;

  // With a scratch folder, which must outlive the worker, TensorFlow writes only there, reads
  // only `readable`, and has no network.
  const ScratchFolder* scratch = nullptr;
  std::vector<fs::path> readable;
  std::string working_directory;

  std::vector<fs::path> op_libraries;
  bool takes_supplies = false;
  bool observes_kernels = false;
  std::optional<int> tap_socket;  // The worker gets a copy.
  bool has_network = false;       // Even with a scratch folder.
};

// Without TensorFlow's own callables, a worker can stand in for all of them but those that rewire
// the graph.
bool NeedsUnknownLayout(const ipc::Ready& worker, const Request& request);
constexpr const char* kNoTensorConnections =
    "callables with tensor_connection need a build of TensorFlow that `tfreplay doctor` says can "
    "be recorded";

class Worker {
 public:
  struct Death {
    bool hung = false;  // We killed it for that.
    std::string description;
    std::vector<std::string> last_lines;  // Of TensorFlow's log.
  };

  // Throws Error if TensorFlow does not load.
  explicit Worker(const WorkerOptions& options);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  [[nodiscard]] const ipc::Ready& info() const { return info_; }

  // Returns before the command is carried out. A worker that takes nothing for as long as
  // `patience` has hung.
  void Send(const ipc::Command& command, Seconds patience);

  // Nothing if the worker has died, or if the wait is over and it is still running the call.
  std::optional<ipc::Reply> Await(CallId call, Seconds longest);

  // Those that have come since the last reply, from calls that are still running.
  std::vector<ipc::FileNote> TakeFileNotes();

  // Stops all of its threads, or lets them go on.
  void Freeze(bool frozen) const;
  void KillAsHung();
  [[nodiscard]] std::optional<Death> death() const;

 private:
  void Start(const WorkerOptions& options);
  void Shutdown();
  void ReadReplies();
  void ReadLog(bool verbose);
  std::string DescribeExit();

  Descriptor socket_;
  Descriptor log_socket_;
  std::optional<ChildProcess> process_;  // Once started, only the reply thread touches it.
  pid_t pid_ = 0;
  ipc::Ready info_;

  std::mutex send_mutex_;
  std::optional<ipc::SocketWriter> writer_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<ipc::Ready> ready_;
  std::unordered_map<CallId, ipc::Reply> replies_;
  std::vector<ipc::FileNote> file_notes_;
  std::string log_tail_;
  bool log_ended_ = false;
  bool stopping_ = false;
  bool hung_ = false;
  std::optional<Death> death_;

  std::thread reply_thread_;
  std::thread log_thread_;
};

}  // namespace tfreplay
