#include "hook/whereabouts.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <ctime>
#include <utility>

#include "base/file.h"
#include "hook/per_process.h"

namespace tfreplay::hook {
namespace {

std::atomic<uint64_t> changes_of_folder{1};

// Found at start-up: a child calls these between fork and exec, when it must take no lock.
auto* const next_chdir = reinterpret_cast<int (*)(const char*)>(dlsym(RTLD_NEXT, "chdir"));
auto* const next_fchdir = reinterpret_cast<int (*)(int)>(dlsym(RTLD_NEXT, "fchdir"));

// `next` is null while the libraries that start before us are starting.
template <typename Argument>
int ChangeFolder(int (*next)(Argument), int system_call, Argument folder) {
  const int result =
      next != nullptr ? next(folder) : static_cast<int>(syscall(system_call, folder));
  ++changes_of_folder;
  return result;
}

}  // namespace

int64_t ThisThreadId() noexcept {
  thread_local std::pair<uint64_t, int64_t> known;
  if (known.second == 0 || known.first != generation) known = {generation, syscall(SYS_gettid)};
  return known.second;
}

Bytes ThisThreadsFolder() {
  // The cache has no destructor, so that it works while its thread is exiting. It is small, since
  // thread-local storage comes out of each thread's stack.
  thread_local struct {
    uint64_t changes;
    timespec tick;
    std::array<char, 256> path;
  } known;
  // The folder may also be renamed, or entered by a bare system call. So the cache expires at each
  // tick of the coarse clock.
  timespec tick{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &tick);
  const uint64_t changes = changes_of_folder;
  if (known.changes != changes || known.tick.tv_nsec != tick.tv_nsec ||
      known.tick.tv_sec != tick.tv_sec) {
    known.changes = changes;
    known.tick = tick;
    if (getcwd(known.path.data(), known.path.size()) == nullptr) known.path[0] = '\0';
  }
  return known.path[0] != '\0' ? Bytes{known.path.data()} : Bytes::Own(WorkingDirectory());
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int chdir(const char* path) noexcept {
  return ChangeFolder(next_chdir, SYS_chdir, path);
}
extern "C" int fchdir(int folder) noexcept { return ChangeFolder(next_fchdir, SYS_fchdir, folder); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace tfreplay::hook
