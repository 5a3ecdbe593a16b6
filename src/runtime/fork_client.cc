#include "runtime/fork_client.h"

#include <fcntl.h>
#include <poll.h>

#include "ipc/descriptor_passing.h"
#include "ipc/fork_messages.h"
#include "ipc/socket_stream.h"

namespace tfreplay {
namespace {

bool BecomesReadable(const Descriptor& socket, Seconds patience) {
  pollfd readable{socket.get(), POLLIN, 0};
  return TEMP_FAILURE_RETRY(poll(&readable, 1, static_cast<int>(patience.count() * 1000))) > 0;
}

class ForkedWorker final : public WorkerProcess {
 public:
  ForkedWorker(std::shared_ptr<ForkClient> server, Descriptor keeper, pid_t pid)
      : server_(std::move(server)), keeper_(std::move(keeper)), pid_(pid) {}

  [[nodiscard]] pid_t pid() const override { return pid_; }

  ExitStatus Stop(Seconds patience) override {
    if (status_) return *status_;
    BecomesReadable(keeper_, patience);
    shutdown(keeper_.get(), SHUT_WR);
    // Only a kill ends a keeper before it has reported.
    return status_.emplace(
        ipc::ReceivePlain<ExitStatus>(keeper_.get()).value_or(ExitStatus{.signal = SIGKILL}));
  }

 private:
  std::shared_ptr<ForkClient> server_;
  Descriptor keeper_;  // Closing it kills the worker.
  pid_t pid_;
  std::optional<ExitStatus> status_;
};

}  // namespace

ForkClient::ForkClient(const Installation& installation, const Environment& environment) {
  auto [ours, theirs] = MakeSocketPair();
  server_.emplace(SpawnOptions{.command = {WorkerProgram(), ipc::kForkServerFlag},
                               .environment = environment,
                               .descriptors = {{0, SpawnOptions::kDevNull},
                                               {1, SpawnOptions::kDevNull},
                                               {2, SpawnOptions::kDevNull},
                                               {ipc::kWorkerSocket, theirs.get()}},
                               .own_process_group = true});
  socket_ = std::move(ours);
  ipc::SocketWriter(socket_.get())
      .Send(ipc::Start{installation.library, installation.python_library}, kLoadLimit);
}

ForkClient::~ForkClient() {
  constexpr Seconds kTimeToReap{5};
  shutdown(socket_.get(), SHUT_RDWR);
  server_->Stop(can_fork_.value_or(false) ? kTimeToReap : Seconds(0));
}

bool ForkClient::AskForKeeper(const Descriptor& keepers_end) {
  const std::lock_guard lock(mutex_);
  if (!can_fork_) {
    can_fork_ = BecomesReadable(socket_, kLoadLimit) &&
                ipc::ReceivePlain<bool>(socket_.get()).value_or(false);
    if (!*can_fork_) server_->Stop(Seconds(0));
  }
  return *can_fork_ && ipc::SendDescriptor(socket_.get(), keepers_end.get());
}

std::unique_ptr<WorkerProcess> ForkClient::Fork(const SpawnOptions& options) {
  auto [keeper, keepers_end] = MakeSocketPair();
  if (!AskForKeeper(std::exchange(keepers_end, {}))) return nullptr;
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int number : ipc::kForkedDescriptors) {
    const auto given = options.descriptors.find(number);
    if (!ipc::SendDescriptor(keeper.get(),
                             given != options.descriptors.end() ? given->second : nothing.get()))
      return nullptr;
  }
  const auto pid = ipc::ReceivePlain<pid_t>(keeper.get());
  if (!pid) return nullptr;
  return std::make_unique<ForkedWorker>(shared_from_this(), std::move(keeper), *pid);
}

}  // namespace tfreplay
