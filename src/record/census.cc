#include "record/census.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <sstream>
#include <utility>

#include "base/file.h"
#include "base/text.h"
#include "ipc/hook_messages.h"
#include "ipc/rendezvous.h"

namespace tfreplay {
namespace {

struct Lineage {
  pid_t parent = 0;      // 0 if the process is gone.
  bool is_fork = false;  // It still runs its parent's program.
};

// The process's name, in brackets, may hold any character.
Lineage LineageOf(pid_t pid) {
  constexpr uint64_t kForkedWithoutExec = 0x40;
  const std::string stat = ProcessFile(pid, "stat");
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string skipped;
  pid_t parent = 0;
  uint64_t flags = 0;
  fields >> skipped >> parent >> skipped >> skipped >> skipped >> skipped >> flags;
  return {parent, (flags & kForkedWithoutExec) != 0};
}

pid_t ParentOf(pid_t pid) { return LineageOf(pid).parent; }

// A linker or a copier maps the library too, but not to run it.
bool RunsTensorFlow(const std::string& maps) {
  constexpr std::string_view kLibrary = "/libtensorflow";
  for (size_t at = maps.find(kLibrary); at != std::string::npos; at = maps.find(kLibrary, at + 1)) {
    const size_t line = maps.rfind('\n', at) + 1;
    const size_t name_end = maps.find_first_of("/\n", at + 1);
    const std::string_view name = std::string_view(maps).substr(at, name_end - at);
    const bool is_runtime = name.starts_with("/libtensorflow.so") ||
                            name.starts_with("/libtensorflow_framework.so") ||
                            name.starts_with("/libtensorflow_cc.so");
    if (is_runtime && maps.find(" r-xp ", line) < at) return true;
  }
  return false;
}

// The smallest build of TensorFlow has more code than this.
constexpr uint64_t kLeastCodeKb = 40'000;

// Anyone may read /proc/PID/status, even of a setuid program.
uint64_t KilobytesOf(const std::string& status, const std::string& field) {
  const size_t at = status.find("\n" + field + ":");
  return at == std::string::npos ? 0 : std::strtoull(&status[at + field.size() + 2], nullptr, 10);
}

// Even a stripped executable holds the names of the source files that log. The name is put together
// here, or else this program would hold it too.
bool ExecutableHoldsTensorFlow(pid_t pid) {
  const std::string source = fmt::format("tensorflow/core/common_runtime/{}.cc", "direct_session");
  const Descriptor file(open(fmt::format("/proc/{}/exe", pid).c_str(), O_RDONLY | O_CLOEXEC));
  std::string window;
  for (std::string block(size_t{1} << 20, '\0');;) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count <= 0) return false;
    window.append(block, 0, static_cast<size_t>(count));
    if (memmem(window.data(), window.size(), source.data(), source.size()) != nullptr) return true;
    window.erase(0, window.size() - std::min(window.size(), source.size()));
  }
}

std::string NameOfProcess(pid_t pid) {
  const std::string name = ProcessFile(pid, "comm");
  return name.substr(0, name.find('\n'));
}

Descriptor OpenSharedMemory(pid_t pid, const std::string& name) {
  std::error_code error;
  for (fs::directory_iterator entry(fmt::format("/proc/{}/fd", pid), error), end;
       !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    if (fs::read_symlink(*entry, ignored).native().starts_with("/memfd:" + name + " "))
      return Descriptor(open(entry->path().c_str(), O_RDWR | O_CLOEXEC));
  }
  return {};
}

}  // namespace

std::string ProcessFile(pid_t pid, const std::string& name) {
  const std::string path = fmt::format("/proc/{}/{}", pid, name);
  return ReadToEnd(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)).get());
}

const char* Census::Describe(Reason reason) {
  if (reason == Reason::kLinkedStatically)
    return "it links TensorFlow statically, where the recorder cannot reach it; start it outside "
           "`tfreplay record`, and replay its request log if it is TensorFlow Serving";
  if (reason == Reason::kUnreadable)
    return "it ran with other privileges and may have used TensorFlow; run `tfreplay record` with "
           "those privileges, or start it outside";
  return "it loaded TensorFlow, and could not reach the recorder; pass LD_PRELOAD and "
         "TFREPLAY_COLLECTOR on to it, or record it by itself";
}

void Census::NoteConnected(pid_t pid) {
  processes_[pid] = {.is_descendant = IsDescendant(pid),
                     .settled_as = ProcessFile(pid, "auxv"),
                     .has_connected = true};
}

bool Census::IsDescendant(pid_t pid) const {
  const pid_t parent = ParentOf(pid);
  if (parent <= 0) return false;
  if (parent == getpid()) return true;
  const auto known = processes_.find(parent);
  if (known != processes_.end() ? known->second.is_descendant : IsDescendant(parent)) return true;
  // A daemon's parent ends at once, perhaps while we read. The daemon then has another.
  return ParentOf(pid) != parent && IsDescendant(pid);
}

void Census::ListProcesses(std::vector<Stray>& strays) {
  std::map<pid_t, Process> running;
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error), end; !error && entry != end;
       entry.increment(error)) {
    const auto pid = ParseNumber<pid_t>(entry->path().filename().native());
    if (!pid) continue;
    const auto known = processes_.find(*pid);
    running[*pid] = known != processes_.end() ? known->second : Process{IsDescendant(*pid)};
  }
  // A process that we may not look into can still connect, until it ends.
  for (const auto& [pid, process] : processes_) {
    if (!process.hidden_name.empty() && !running.contains(pid))
      strays.push_back({pid, process.hidden_name, Reason::kUnreadable});
  }
  processes_ = std::move(running);
}

void Census::Examine(pid_t pid, Process& process, std::vector<Stray>& strays) const {
  std::string program = ProcessFile(pid, "auxv");
  // A fork has the hook if its parent has, and otherwise the parent is reported.
  if (program.empty() && !process.has_connected && !LineageOf(pid).is_fork) {
    const std::string status = ProcessFile(pid, "status");
    if (KilobytesOf(status, "VmExe") + KilobytesOf(status, "VmLib") >= kLeastCodeKb)
      process.hidden_name = NameOfProcess(pid);
  }
  if (program == process.settled_as) return;
  const std::string maps = ProcessFile(pid, "maps");
  const auto has = [&](const std::string& text) { return maps.find(text) != std::string::npos; };
  // The stack comes last. Without it the process ended while we read, and the hook may be cut off.
  if (!has("[stack]")) return;
  std::string offer;
  for (const std::string& name : {ipc::OfferName(address_), ipc::OfferName("")}) {
    if (has("/memfd:" + name + " ")) offer = name;
  }
  const bool is_static = std::exchange(process.scanned_as, program) != program &&
                         KilobytesOf(ProcessFile(pid, "status"), "VmExe") >= kLeastCodeKb &&
                         ExecutableHoldsTensorFlow(pid);
  if (offer.empty() && !is_static && (has(ipc::kHookName) || !RunsTensorFlow(maps))) return;
  process.settled_as = std::move(program);
  strays.push_back({pid, NameOfProcess(pid),
                    is_static ? Reason::kLinkedStatically : Reason::kNoHook,
                    offer.empty() ? Descriptor() : OpenSharedMemory(pid, offer)});
}

std::vector<Census::Stray> Census::FindStrays() {
  constexpr int kPause = 50;
  // The smallest TensorFlow takes about twice as long to load.
  constexpr Seconds kShortestPause{0.03};
  constexpr Seconds kLongestPause{1};
  std::vector<Stray> strays;
  if (Clock::now() < next_look_) return strays;
  // The first look reads the parent of every process, which says nothing of what later ones cost.
  if (next_look_ == Clock::time_point()) ListProcesses(strays);
  const auto start = ThreadCpuTime();
  ListProcesses(strays);
  for (auto& [pid, process] : processes_) {
    if (process.is_descendant) Examine(pid, process, strays);
  }
  next_look_ =
      After(std::clamp<Seconds>(kPause * (ThreadCpuTime() - start), kShortestPause, kLongestPause));
  return strays;
}

std::vector<Census::Stray> Census::FindLastStrays() {
  next_look_ = Clock::now();
  std::vector<Stray> strays = FindStrays();
  for (const auto& [pid, process] : processes_) {
    if (!process.hidden_name.empty())
      strays.push_back({pid, process.hidden_name, Reason::kUnreadable});
  }
  return strays;
}

}  // namespace tfreplay
