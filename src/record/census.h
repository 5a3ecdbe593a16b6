// Looks through /proc for descendants that use TensorFlow and have not reached the collector.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/descriptor.h"

namespace tfreplay {

// Each process is reported once for each program that it runs. Not thread-safe.
class Census {
 public:
  // Why the process has not connected.
  enum class Reason { kNoHook, kLinkedStatically, kUnreadable };
  static const char* Describe(Reason reason);
  struct Stray {
    pid_t pid;
    std::string name;
    Reason reason = Reason::kNoHook;
    // The ring that its hook offers. Empty if it has no hook, or the ring cannot be opened.
    Descriptor ring;
  };

  // `address` is the collector's.
  explicit Census(std::string address) : address_(std::move(address)) {}

  // The process needs no more looking after, until it execs.
  void NoteConnected(pid_t pid);

  // Call it often. It looks about thirty times a second, and less often if looking takes long.
  std::vector<Stray> FindStrays();
  // Looks at once. A hidden process that is still running can no longer connect, so it is one too.
  std::vector<Stray> FindLastStrays();

 private:
  struct Process {
    bool is_descendant = false;
    // Its auxiliary vector when it connected or was reported. An exec changes that.
    std::string settled_as;
    std::string scanned_as;  // Likewise, when its executable was searched for TensorFlow.
    bool has_connected = false;
    // Its name, if we may not read its memory map and it has as much code as TensorFlow.
    std::string hidden_name;
  };

  void ListProcesses(std::vector<Stray>& strays);
  [[nodiscard]] bool IsDescendant(pid_t pid) const;
  void Examine(pid_t pid, Process& process, std::vector<Stray>& strays) const;

  std::string address_;
  std::map<pid_t, Process> processes_;
  Clock::time_point next_look_;
};

// A file of /proc/PID. Empty if it cannot be read.
std::string ProcessFile(pid_t pid, const std::string& name);

}  // namespace tfreplay
