#include "record/group_witness.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "base/file.h"
#include "base/text.h"

namespace tfreplay {
namespace {

[[noreturn]] void Watch(const sigset_t& signals, int socket) {
  prctl(PR_SET_NAME, "signal-witness");
  dup2(socket, STDIN_FILENO);
  // Otherwise the witness would hold the program's pipes and the recorder's socket open.
  for (const fs::path& entry : Children("/proc/self/fd")) {
    const int descriptor = ParseNumber<int>(entry.filename().native()).value_or(STDIN_FILENO);
    if (descriptor != STDIN_FILENO) close(descriptor);
  }
  const int arrivals = signalfd(-1, &signals, 0);
  std::array<pollfd, 2> watched = {{{STDIN_FILENO, POLLIN, 0}, {arrivals, POLLIN, 0}}};
  signalfd_siginfo signal{};
  while (TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)) > 0 &&
         watched[0].revents == 0 && read(arrivals, &signal, sizeof(signal)) > 0) {
    send(STDIN_FILENO, &signal.ssi_signo, 1, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

GroupWitness::GroupWitness(const sigset_t& signals) {
  auto [ours, theirs] = MakeSocketPair();
  const pid_t go_between = fork();
  if (go_between == 0) {
    if (fork() == 0) Watch(signals, theirs.get());
    _exit(0);
  }
  if (go_between > 0) waitpid(go_between, nullptr, 0);
  socket_ = std::move(ours);
  sigemptyset(&reported_);
}

bool GroupWitness::AlsoGot(int signal) {
  constexpr int kPatienceMs = 100;
  pollfd report{socket_.get(), POLLIN, 0};
  uint8_t number = 0;
  while (poll(&report, 1, sigismember(&reported_, signal) == 1 ? 0 : kPatienceMs) > 0 &&
         read(report.fd, &number, 1) == 1) {
    sigaddset(&reported_, number);
  }
  const bool got_it = sigismember(&reported_, signal) == 1;
  sigdelset(&reported_, signal);
  return got_it;
}

}  // namespace tfreplay
