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
bool FinishesWithin(std::chrono::seconds patience, void (*action)()) {
  std::packaged_task<void()> task([action] { Guarded(action); });
  const std::future<void> done = task.get_future();
  std::thread thread(std::move(task));
  const bool has_finished = done.wait_for(patience) == std::future_status::ready;
  has_finished ? thread.join() : thread.detach();
  return has_finished;
}

void ReadUpdatedVariables() {
  ReadUpdatedVariablesOfContexts();
  ReadUpdatedVariablesOfSessions();
}

void ReportSlowLook() {
  ReportMissed(
      "reading the variables at exit took over a minute; to do without comparing them, record with "
      "--variables-every 0");
}

void TakeLastLook() noexcept {
  if (!IsConnected() || AnyCallIsOpen()) return;
  Guarded([] {
    // The report has a limit too, as the look may be stuck with the connection's lock.
    if (!FinishesWithin(std::chrono::minutes(1), ReadUpdatedVariables))
      FinishesWithin(std::chrono::seconds(5), ReportSlowLook);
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
