#include "record/census.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "base/file.h"
#include "base/text.h"
#include "ipc/hook_messages.h"
#include "ipc/rendezvous.h"

namespace tfreplay {
namespace {

// 0 if the process is gone. Its name, in brackets, may hold any character.
pid_t ParentOf(pid_t pid) {
  const std::string stat = ProcessFile(pid, "stat");
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  char state = 0;
  pid_t parent = 0;
  fields >> state >> parent;
  return parent;
}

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

void Census::NoteConnected(pid_t pid) {
  processes_[pid] = {IsDescendant(pid), ProcessFile(pid, "auxv")};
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

void Census::ListProcesses() {
  std::map<pid_t, Process> running;
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error), end; !error && entry != end;
       entry.increment(error)) {
    const auto pid = ParseNumber<pid_t>(entry->path().filename().native());
    if (!pid) continue;
    const auto known = processes_.find(*pid);
    running[*pid] = known != processes_.end() ? known->second : Process{IsDescendant(*pid)};
  }
  processes_ = std::move(running);
}

void Census::Examine(pid_t pid, Process& process, std::vector<Stray>& strays) const {
  std::string program = ProcessFile(pid, "auxv");
  if (program == process.settled_as) return;
  const std::string maps = ProcessFile(pid, "maps");
  const auto has = [&](const std::string& text) { return maps.find(text) != std::string::npos; };
  // The stack comes last. Without it the process ended while we read, and the hook may be cut off.
  if (!has("[stack]")) return;
  std::string offer;
  for (const std::string& name : {ipc::OfferName(address_), ipc::OfferName("")}) {
    if (has("/memfd:" + name + " ")) offer = name;
  }
  if (offer.empty() && (has(ipc::kHookName) || !RunsTensorFlow(maps))) return;
  process.settled_as = std::move(program);
  const std::string name = ProcessFile(pid, "comm");
  strays.push_back({pid, name.substr(0, name.find('\n')),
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
  if (next_look_ == Clock::time_point()) ListProcesses();
  const auto start = ThreadCpuTime();
  ListProcesses();
  for (auto& [pid, process] : processes_) {
    if (process.is_descendant) Examine(pid, process, strays);
  }
  next_look_ =
      After(std::clamp<Seconds>(kPause * (ThreadCpuTime() - start), kShortestPause, kLongestPause));
  return strays;
}

}  // namespace tfreplay
