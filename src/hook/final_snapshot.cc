#include "hook/final_snapshot.h"

#include <dlfcn.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "abi/imports.h"
#include "hook/connection.h"
#include "hook/eager_capture.h"
#include "hook/open_calls.h"
#include "hook/session_variables.h"
#include "hook/termination.h"

namespace tfreplay::hook {
namespace {

// Runs `action` on a new thread, since TensorFlow's thread-local objects on this one may be
// destroyed already. If it takes too long, that thread is left running.
bool FinishesWithin(std::chrono::nanoseconds patience, void (*action)()) {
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

void ReportSlowSnapshot() {
  ReportMissed(
      "reading the variables at exit took over a minute; to skip comparing them, record with "
      "--variables-every 0");
}

void TakeFinalSnapshot() noexcept {
  BeginExit();
  if (!IsConnected()) return;
  if (AnyCallIsOpen()) {
    // Those calls may hold all of TensorFlow's threads, for good.
    TakeSnapshotWithin(std::chrono::seconds(5));
  } else if (!TakeSnapshotWithin(std::chrono::minutes(1))) {
    // The report has a timeout too, since the snapshot may be stuck holding the connection's lock.
    Guarded([] { FinishesWithin(std::chrono::seconds(5), ReportSlowSnapshot); });
  }
}

// An atexit handler would be too late, since TensorFlow's static objects may be gone by then. The
// main thread's thread-local objects are destroyed before any static one.
struct AtExit {
  ~AtExit() { TakeFinalSnapshot(); }
};
__attribute__((constructor)) void WatchExit() { thread_local const AtExit at_exit; }

pid_t watched_process = 0;
int (*holds_pythons_lock)() = nullptr;

// _exit and exec are also called in the child of a vfork, from Python's watchdog thread, and from
// C's signal handlers, where a snapshot is not safe. These conditions rule those out.
bool IsInPythonCode() {
  return getpid() == watched_process && holds_pythons_lock != nullptr && holds_pythons_lock() != 0;
}

// Replaces _exit.
[[noreturn]] void ExitAtOnce(int status) {
  if (IsInPythonCode()) TakeFinalSnapshot();
  _exit(status);
}

}  // namespace

bool TakeSnapshotWithin(std::chrono::nanoseconds patience) noexcept {
  bool has_finished = true;
  Guarded([&] { has_finished = FinishesWithin(patience, ReadUpdatedVariables); });
  return has_finished;
}

void BeforeExec() noexcept {
  if (IsInPythonCode()) {
    TakeFinalSnapshot();
  } else if (getpid() == watched_process) {
    BeginExit();
  }
}

void AfterFailedExec() noexcept {
  if (getpid() == watched_process) CancelExit();
}

void WatchOtherEndings() {
  WatchForTermination();
  watched_process = getpid();
  holds_pythons_lock = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_Check"));
  if (holds_pythons_lock == nullptr) return;
  const auto is_interpreter = [](std::string_view library) {
    return library.empty() || library.starts_with("libpython");
  };
  abi::ImportTable({"_exit"}, is_interpreter)
      .Redirect([](std::string_view /*library*/, std::string_view symbol) {
        return symbol == "_exit" ? reinterpret_cast<void*>(&ExitAtOnce) : nullptr;
      });
}

}  // namespace tfreplay::hook
