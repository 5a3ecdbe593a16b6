#include "hook/last_look.h"

#include <dlfcn.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "abi/imports.h"
#include "hook/connection.h"
#include "hook/eager_capture.h"
#include "hook/session_variables.h"

namespace tfreplay::hook {
namespace {

// It uses a new thread, since TensorFlow's objects on this one may be gone already.
void TakeLastLook() noexcept {
  constexpr std::chrono::seconds kPatience{60};
  if (!IsConnected() || AnyCallIsOpen()) return;
  Guarded([&] {
    std::packaged_task<void()> look([] {
      ReadUpdatedVariablesOfContexts();
      ReadUpdatedVariablesOfSessions();
    });
    const std::future<void> done = look.get_future();
    std::thread thread(std::move(look));
    done.wait_for(kPatience) == std::future_status::ready ? thread.join() : thread.detach();
  });
}

// An atexit handler would be too late: TensorFlow's static objects may be gone by then. The main
// thread's own objects are destroyed before any of those.
struct AtExit {
  ~AtExit() { TakeLastLook(); }
};
__attribute__((constructor)) void WatchExit() { thread_local const AtExit at_exit; }

pid_t watched_process = 0;
int (*holds_pythons_lock)() = nullptr;

// Python also calls this in the child of a vfork, and from a watchdog thread, where little is safe.
[[noreturn]] void ExitAtOnce(int status) {
  if (getpid() == watched_process && holds_pythons_lock() != 0) TakeLastLook();
  _exit(status);
}

}  // namespace

void WatchPythonsExit() {
  watched_process = getpid();
  holds_pythons_lock = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_Check"));
  if (holds_pythons_lock == nullptr) return;
  abi::RedirectImports([](std::string_view library, std::string_view symbol) {
    const bool is_interpreter = library.empty() || library.starts_with("libpython");
    return is_interpreter && symbol == "_exit" ? reinterpret_cast<void*>(&ExitAtOnce) : nullptr;
  });
}

}  // namespace tfreplay::hook
