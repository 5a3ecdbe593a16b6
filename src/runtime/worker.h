// A Worker is the Runtime for a TensorFlow, an ONNX Runtime or a LiteRT in a worker process
// (src/worker). It owns the process and the client's end of its sockets. One thread gathers the
// replies, and another keeps the end of the log.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_map>

#include "ipc/socket_stream.h"
#include "ipc/worker_messages.h"
#include "runtime/installation.h"
#include "runtime/launcher.h"
#include "runtime/tap_socket.h"
#include "runtime/worker_process.h"

namespace tfreplay {

class Worker final : public Runtime {
 public:
  using MakeProcess = std::function<std::unique_ptr<WorkerProcess>(const SpawnOptions&)>;

  // Returns once TensorFlow has loaded. Throws Error if it does not.
  Worker(const Installation& installation, const Launch& launch, const MakeProcess& make_process);
  ~Worker() override;

  [[nodiscard]] const RuntimeInfo& info() const override { return info_; }
  [[nodiscard]] std::vector<std::string> notes() const override;
  [[nodiscard]] std::optional<Refusal> Refuses(const Request& request,
                                               FileUse files) const override;
  void Send(RuntimeCommand command, Seconds patience) override;
  std::optional<RuntimeReply> Await(CallId call, Seconds longest) override;
  std::vector<FileNote> TakeFileNotes() override;
  void Freeze(bool frozen) override;
  void KillAsHung() override;
  [[nodiscard]] std::optional<Death> death() const override;

 private:
  void StartProcess(const Launch& launch, const Descriptor& lane, const MakeProcess& make_process);
  void Shutdown();
  void ReadReplies();
  void ReadLog(bool verbose);
  std::string DescribeExit();

  const Product product_;
  const bool has_network_;
  Descriptor socket_;
  Descriptor log_socket_;
  std::optional<TapSocket> tap_socket_;
  std::unique_ptr<WorkerProcess> process_;  // Once started, only the reply thread touches it.
  pid_t pid_ = 0;
  RuntimeInfo info_;

  std::mutex send_mutex_;
  std::optional<ipc::SocketWriter> writer_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<ipc::Ready> ready_;
  std::unordered_map<CallId, RuntimeReply> replies_;
  std::vector<FileNote> file_notes_;
  std::string log_tail_;
  bool log_ended_ = false;
  bool stopping_ = false;
  bool hung_ = false;
  std::optional<Death> death_;

  std::thread reply_thread_;
  std::thread log_thread_;
};

}  // namespace tfreplay
