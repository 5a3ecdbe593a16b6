#include "hook/inheritance.h"

#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <span>
#include <vector>

#include "hook/final_snapshot.h"
#include "ipc/hook_messages.h"

namespace tfreplay::hook {
namespace {

using Strings = char* const*;

constexpr std::string_view kPreload = "LD_PRELOAD";
constexpr std::string_view kInherited = "TFREPLAY_INHERITED_COLLECTOR";

// Made at start-up, and never destroyed.
struct Heritage {
  std::string address;
  std::string entry;  // For kInherited.
  std::string hook;   // Empty if LD_PRELOAD cannot name it.
  std::vector<char*> environment;
};
const Heritage* heritage = nullptr;

std::span<char* const> EntriesOf(Strings environment) {
  size_t count = 0;
  while (environment != nullptr && environment[count] != nullptr) ++count;
  return {environment, count};
}

// The last value, which is the one that the loader takes. Null if there is none.
const char* ValueIn(std::span<char* const> entries, std::string_view name) {
  const char* value = nullptr;
  for (const std::string_view entry : entries) {
    if (entry.starts_with(name) && entry.substr(name.size()).starts_with('='))
      value = entry.data() + name.size() + 1;
  }
  return value;
}

std::string PathOfHook() {
  Dl_info hook{};
  dladdr(reinterpret_cast<void*>(&PathOfHook), &hook);
  const std::string path = hook.dli_fname != nullptr ? hook.dli_fname : "";
  return path.find_first_of(" :") == std::string::npos ? path : "";
}

__attribute__((constructor)) void Inherit() {
  const auto entries = EntriesOf(environ);
  const char* inherited = entries.size() >= 2 ? ValueIn(entries.last(1), kInherited) : nullptr;
  const char* given = ValueIn(entries, ipc::kCollectorVariable);
  const char* address = given != nullptr ? given : inherited;
  if (address == nullptr) return;
  auto* made = new Heritage{address, std::string(kInherited) + "=" + address, PathOfHook()};
  if (inherited != nullptr && ValueIn(entries.last(2), kPreload) != nullptr) {
    // The original array stays whole, since Go finds the auxiliary vector by walking past its end.
    made->environment.assign(entries.begin(), entries.end() - 2);
    made->environment.push_back(nullptr);
    environ = made->environment.data();
  }
  heritage = made;
}

// Calls `start` with the environment for the child. This may run between a vfork and an exec, so it
// takes no lock, and allocates only on the stack.
template <typename Start>
int WithHook(Strings environment, const Start& start) {
  if (heritage == nullptr || heritage->hook.empty()) return start(environment);
  const auto entries = EntriesOf(environment);
  const char* listed = ValueIn(entries, kPreload);
  const std::string_view preloads = listed != nullptr ? listed : "";
  const bool has_both = preloads.find(ipc::kHookName) != std::string_view::npos &&
                        ValueIn(entries, ipc::kCollectorVariable) != nullptr;
  // Under another root folder the hook may be missing, and the loader would complain.
  if (has_both || access(heritage->hook.c_str(), R_OK) != 0) return start(environment);

  auto* preload =
      static_cast<char*>(alloca(kPreload.size() + preloads.size() + heritage->hook.size() + 3));
  char* end = preload;
  for (const std::string_view part :
       std::initializer_list<std::string_view>{kPreload, "=", preloads, ":", heritage->hook})
    end = std::ranges::copy(part, end).out;
  *end = '\0';
  auto** extended = static_cast<char**>(alloca((entries.size() + 3) * sizeof(char*)));
  std::ranges::copy(
      std::initializer_list<char*>{preload, const_cast<char*>(heritage->entry.c_str()), nullptr},
      std::ranges::copy(entries, extended).out);
  return start(extended);
}

// Holds the definition that ours hides. It is found at start-up, since a child of a fork must not
// call dlsym. Only the libraries that start before the hook find it later.
template <typename Function>
class Hidden {
 public:
  explicit Hidden(const char* name) : function_(Find(name)) {}
  Function* Get(const char* name) const { return function_ != nullptr ? function_ : Find(name); }

 private:
  static Function* Find(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
  }
  Function* function_;
};

using ExecByName = int(const char*, Strings, Strings);
using SpawnByName = int(pid_t*, const char*, const posix_spawn_file_actions_t*,
                        const posix_spawnattr_t*, Strings, Strings);
Hidden<ExecByName> next_execve("execve");
Hidden<ExecByName> next_execvpe("execvpe");
Hidden<int(int, Strings, Strings)> next_fexecve("fexecve");
Hidden<SpawnByName> next_spawn("posix_spawn");
Hidden<SpawnByName> next_spawnp("posix_spawnp");

template <typename Program>
int Exec(int (*next)(Program, Strings, Strings), Program program, Strings arguments,
         Strings environment) {
  BeforeExec();
  const int result =
      WithHook(environment, [&](Strings extended) { return next(program, arguments, extended); });
  AfterFailedExec();
  return result;
}

}  // namespace

const std::string* InheritedCollector() noexcept {
  return heritage != nullptr ? &heritage->address : nullptr;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" {

int execve(const char* path, Strings arguments, Strings environment) noexcept {
  return Exec(next_execve.Get("execve"), path, arguments, environment);
}

int execvpe(const char* name, Strings arguments, Strings environment) noexcept {
  return Exec(next_execvpe.Get("execvpe"), name, arguments, environment);
}

int fexecve(int file, Strings arguments, Strings environment) noexcept {
  return Exec(next_fexecve.Get("fexecve"), file, arguments, environment);
}

int execv(const char* path, Strings arguments) noexcept {
  return Exec(next_execve.Get("execve"), path, arguments, environ);
}

int execvp(const char* name, Strings arguments) noexcept {
  return Exec(next_execvpe.Get("execvpe"), name, arguments, environ);
}

int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, Strings arguments, Strings environment) {
  return WithHook(environment, [&](Strings extended) {
    return next_spawn.Get("posix_spawn")(child, path, actions, attributes, arguments, extended);
  });
}

int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, Strings arguments, Strings environment) {
  return WithHook(environment, [&](Strings extended) {
    return next_spawnp.Get("posix_spawnp")(child, name, actions, attributes, arguments, extended);
  });
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace tfreplay::hook
