#include "worker/fork_server.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>
#include <vector>

#include "base/file.h"
#include "base/process.h"
#include "ipc/descriptor_passing.h"
#include "ipc/fork_messages.h"
#include "ipc/socket_stream.h"

namespace tfreplay::worker {
namespace {

// A high copy, so that filling one of the worker's numbers cannot close another's source.
Descriptor ReceiveHigh(int socket) {
  constexpr int kAboveWorkerNumbers = 10;
  return Descriptor(
      fcntl(ipc::ReceiveDescriptor(socket).get(), F_DUPFD_CLOEXEC, kAboveWorkerNumbers));
}

[[noreturn]] void Keep(pid_t worker, int client) {
  ipc::SendPlain(client, worker);
  std::thread killer([=] {
    ipc::ReceivePlain<char>(client);
    kill(worker, SIGKILL);
  });
  siginfo_t end{};
  TEMP_FAILURE_RETRY(waitid(P_PID, worker, &end, WEXITED | WNOWAIT));
  ipc::SendPlain(client, end.si_code == CLD_EXITED ? ExitStatus{.code = end.si_status}
                                                   : ExitStatus{.signal = end.si_status});
  killer.join();
  waitpid(worker, nullptr, 0);
  _exit(0);
}

// Runs in a new keeper, and returns only in its worker.
void ForkWorker(const Descriptor& client) {
  close(ipc::kWorkerSocket);
  std::vector<Descriptor> descriptors(ipc::kForkedDescriptors.size());
  for (Descriptor& descriptor : descriptors) {
    descriptor = ReceiveHigh(client.get());
    if (!descriptor) _exit(1);
  }
  const pid_t worker = fork();
  if (worker < 0) _exit(1);
  if (worker > 0) {
    descriptors.clear();  // The client sees the worker's death when its sockets close.
    Keep(worker, client.get());
  }
  for (size_t i = 0; i < descriptors.size(); ++i)
    dup2(descriptors[i].get(), ipc::kForkedDescriptors[i]);
}

// Loading may hang, and must not outlive the client. No thread may be started to watch for that, so
// the kernel is asked to kill us when the socket closes. The client sends nothing meanwhile.
void LoadWhileClientLives(const std::function<void(const ipc::Start&)>& load) {
  const auto start = ipc::SocketReader(ipc::kWorkerSocket).Receive<ipc::Start>();
  const int flags = fcntl(ipc::kWorkerSocket, F_GETFL);
  fcntl(ipc::kWorkerSocket, F_SETOWN, getpid());
  fcntl(ipc::kWorkerSocket, F_SETSIG, SIGKILL);
  fcntl(ipc::kWorkerSocket, F_SETFL, flags | O_ASYNC);
  if (pollfd gone{ipc::kWorkerSocket, POLLRDHUP, 0}; !start || poll(&gone, 1, 0) > 0) _exit(0);
  try {
    load(*start);
  } catch (const std::exception&) {
    _exit(1);  // The client then starts a plain worker, which tells it why.
  }
  fcntl(ipc::kWorkerSocket, F_SETFL, flags);
}

}  // namespace

void ServeForks(const std::function<void(const ipc::Start&)>& load) {
  LoadWhileClientLives(load);
  const bool can_fork = Children("/proc/self/task").size() == 1;
  ipc::SendPlain(ipc::kWorkerSocket, can_fork);
  if (!can_fork) _exit(0);
  while (const Descriptor client = ReceiveHigh(ipc::kWorkerSocket)) {
    if (fork() == 0) return ForkWorker(client);
    while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
  }
  // Waiting passes the workers' processor time on to whoever times the client.
  while (TEMP_FAILURE_RETRY(wait(nullptr)) > 0) continue;
  _exit(0);
}

}  // namespace tfreplay::worker
