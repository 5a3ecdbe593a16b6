// Starts child processes, and waits for them.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/file.h"
#include "core/environment.h"

namespace tfreplay {

struct ExitStatus {
  int code = 0;
  int signal = 0;

  static ExitStatus FromWait(int wait_status);
  // As a shell reports it.
  [[nodiscard]] int shell_code() const { return signal != 0 ? 128 + signal : code; }
  // "exit status 1", or "signal 6 (Aborted)".
  [[nodiscard]] std::string ToString() const;
};

struct SpawnOptions {
  std::vector<std::string> command;  // Looked up on PATH.
  Environment environment = CurrentEnvironment();
  std::map<int, int> descriptors;  // Maps a child's descriptor, below 10, to ours or kDevNull.
  bool own_process_group = false;  // Out of reach of the terminal's Ctrl-C.
  std::optional<sigset_t> signal_mask;

  static constexpr int kDevNull = -1;
};

// The caller must reap the child. Throws Error if the command cannot be started.
pid_t Spawn(const SpawnOptions& options);

// Owns a child process: the destructor kills and reaps it. Not thread-safe.
class ChildProcess {
 public:
  explicit ChildProcess(const SpawnOptions& options) : pid_(Spawn(options)) {}
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { Stop(Seconds(0)); }

  [[nodiscard]] pid_t pid() const { return pid_; }

  // Waits up to `patience` for it to end by itself, then kills it.
  ExitStatus Stop(Seconds patience);

 private:
  pid_t pid_;
  std::optional<ExitStatus> status_;
};

struct CapturedOutput {
  ExitStatus status;
  std::string text;
};

// Runs a command for its standard output. The output is read only after the command has ended, so
// it must fit in a pipe.
CapturedOutput CaptureOutput(const std::vector<std::string>& command, Seconds timeout);

std::optional<fs::path> FindOnPath(const std::string& name);

// How many cores this process may run on; 0 if that is not known.
int UsableCores();

}  // namespace tfreplay
