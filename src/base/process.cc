#include "base/process.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <thread>

#include "base/descriptor.h"
#include "base/text.h"
#include "core/assertion.h"
#include "tfreplay/status.h"

namespace tfreplay {
namespace {

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// posix_spawn makes the child ignore glibc's two internal signals, even if this process does not.
// This returns those that we do not ignore, so that the child can get their default action. It uses
// the system call, since sigaction() and sigaddset() refuse these signals.
sigset_t HeededGlibcSignals() noexcept {
  uint64_t bits = 0;
  for (const int number : {32, 33}) {
    std::array<void (*)(int), 4> action{};  // The kernel's struct, which starts with the handler.
    syscall(SYS_rt_sigaction, number, nullptr, action.data(), sizeof(bits));
    if (action.front() != SIG_IGN) bits |= uint64_t{1} << (number - 1);
  }
  sigset_t signals{};
  std::memcpy(&signals, &bits, sizeof(bits));
  return signals;
}

// Read at start-up, since glibc installs a handler once the first thread is made.
const sigset_t kHeededGlibcSignals = HeededGlibcSignals();

class SpawnPlan {
 public:
  explicit SpawnPlan(const SpawnOptions& options) {
    posix_spawn_file_actions_init(&actions_);
    posix_spawnattr_init(&attributes_);
    for (const auto& [theirs, ours] : options.descriptors) Connect(theirs, ours);
    int flags = options.own_process_group ? POSIX_SPAWN_SETPGROUP : 0;
    if (options.signal_mask) {
      flags |= POSIX_SPAWN_SETSIGMASK;
      posix_spawnattr_setsigmask(&attributes_, &*options.signal_mask);
    }
    posix_spawnattr_setsigdefault(&attributes_, &kHeededGlibcSignals);
    flags |= POSIX_SPAWN_SETSIGDEF;
    posix_spawnattr_setflags(&attributes_, static_cast<int16_t>(flags));
  }
  SpawnPlan(const SpawnPlan&) = delete;
  SpawnPlan& operator=(const SpawnPlan&) = delete;
  ~SpawnPlan() {
    posix_spawn_file_actions_destroy(&actions_);
    posix_spawnattr_destroy(&attributes_);
  }

  // Returns 0 or an errno value.
  int Start(std::vector<std::string> command, std::vector<std::string> environment, pid_t* pid) {
    return posix_spawnp(pid, command.front().c_str(), &actions_, &attributes_,
                        Pointers(command).data(), Pointers(environment).data());
  }

 private:
  void Connect(int theirs, int ours) {
    if (ours == SpawnOptions::kDevNull) {
      posix_spawn_file_actions_addopen(&actions_, theirs, "/dev/null", O_RDWR, 0);
      return;
    }
    // The source is first copied above the child's numbers, so that one dup2 cannot close the
    // source of another.
    constexpr int kAboveChildNumbers = 10;
    TFREPLAY_ASSERT(theirs < kAboveChildNumbers);
    copies_.emplace_back(fcntl(ours, F_DUPFD_CLOEXEC, kAboveChildNumbers));
    posix_spawn_file_actions_adddup2(&actions_, copies_.back().get(), theirs);
  }

  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
  std::vector<Descriptor> copies_;
};

}  // namespace

ExitStatus ExitStatus::FromWait(int wait_status) {
  if (WIFSIGNALED(wait_status)) return {.signal = WTERMSIG(wait_status)};
  return {.code = WEXITSTATUS(wait_status)};
}

std::string ExitStatus::ToString() const {
  if (signal == 0) return "exit status " + std::to_string(code);
  return "signal " + std::to_string(signal) + " (" + strsignal(signal) + ")";
}

pid_t Spawn(const SpawnOptions& options) {
  TFREPLAY_ASSERT(!options.command.empty());
  std::vector<std::string> environment;
  for (const auto& [name, value] : options.environment) {
    environment.push_back(name);
    environment.back().append("=").append(value);
  }
  pid_t pid = 0;
  SpawnPlan plan(options);
  int error = plan.Start(options.command, environment, &pid);
  if (const auto script = FindOnPath(options.command.front()); error == ENOEXEC && script) {
    // Like a shell, take an executable file with no "#!" line for a script.
    std::vector<std::string> command = options.command;
    command.front() = *script;
    command.insert(command.begin(), "/bin/sh");
    error = plan.Start(command, environment, &pid);
  }
  if (error != 0) {
    errno = error;
    ThrowSystemError("cannot run " + options.command.front());
  }
  return pid;
}

ExitStatus ChildProcess::Stop(Seconds patience) {
  const auto deadline = After(patience);
  while (!status_) {
    const bool overdue = Clock::now() >= deadline;
    if (overdue) kill(pid_, SIGKILL);
    int wait_status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid_, &wait_status, overdue ? 0 : WNOHANG)) != 0) {
      status_ = ExitStatus::FromWait(wait_status);
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  return *status_;
}

CapturedOutput CaptureOutput(const std::vector<std::string>& command, Seconds timeout) {
  const Pipe output = Pipe::Make();
  ChildProcess child(
      {.command = command,
       .descriptors = {
           {0, SpawnOptions::kDevNull}, {1, output.write_end.get()}, {2, SpawnOptions::kDevNull}}});
  const ExitStatus status = child.Stop(timeout);
  fcntl(output.read_end.get(), F_SETFL, O_NONBLOCK);
  return {status, ReadToEnd(output.read_end.get())};
}

int UsableCores() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 0;
}

std::optional<fs::path> FindOnPath(const std::string& name) {
  const auto runnable = [](const fs::path& path) {
    std::error_code ignored;
    return access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path, ignored);
  };
  if (name.find('/') != std::string::npos) {
    return runnable(name) ? std::optional<fs::path>(name) : std::nullopt;
  }
  const char* folders = std::getenv("PATH");
  for (const std::string& folder : Split(folders != nullptr ? folders : "", ':')) {
    if (fs::path path = fs::path(folder) / name; runnable(path)) return path;
  }
  return std::nullopt;
}

}  // namespace tfreplay
