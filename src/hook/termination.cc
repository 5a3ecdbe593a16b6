#include "hook/termination.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>

#include "base/clock.h"
#include "hook/final_snapshot.h"
#include "hook/whereabouts.h"

// libc's other names for sigaction() and signal(), for use before the hook has started.
extern "C" int LibcSigaction(int, const struct sigaction*, struct sigaction*) noexcept
    __asm__("__sigaction");
extern "C" sighandler_t LibcSignal(int, sighandler_t) noexcept __asm__("bsd_signal");

namespace tfreplay::hook {
namespace {

// Docker kills a container ten seconds after its SIGTERM.
constexpr int64_t kWaitForCallsNs = 4'000'000'000;
constexpr int64_t kWaitInAllNs = 8'000'000'000;
constexpr int kGateClosed = INT_MIN / 2;

// A signal handler uses all of this, so none of it may allocate or lock.
struct Termination {
  std::atomic<bool> stands_in;
  std::atomic<pid_t> watched;  // A forked child has the handler, but not the thread.
  std::atomic<bool> is_exiting;
  std::atomic<int> number;
  std::atomic<int64_t> signalled_ns;  // 0 until the signal comes.
  std::atomic<int> entered;           // Negative once the gate is closed.
  sem_t alarm;
};
constinit Termination termination{};
thread_local int entered_here = 0;

auto* const next_sigaction =
    reinterpret_cast<decltype(&LibcSigaction)>(dlsym(RTLD_NEXT, "sigaction"));
auto* const next_signal = reinterpret_cast<decltype(&LibcSignal)>(dlsym(RTLD_NEXT, "signal"));

int SetAction(int number, const struct sigaction* action, struct sigaction* old) {
  return (next_sigaction != nullptr ? next_sigaction : LibcSigaction)(number, action, old);
}

[[noreturn]] void Die(int number) {
  const struct sigaction default_action {};
  sigset_t fatal;
  sigemptyset(&fatal);
  sigaddset(&fatal, number);
  SetAction(number, &default_action, nullptr);
  pthread_sigmask(SIG_UNBLOCK, &fatal, nullptr);
  raise(number);
  _exit(128 + number);  // The first process of a namespace is immune to its own signals.
}

int64_t NsSinceSignal() { return MonotonicNs() - termination.signalled_ns; }

void SleepBriefly() {
  constexpr timespec kPause{0, 2'000'000};
  nanosleep(&kPause, nullptr);
}

// The thread may hold a lock that the snapshot needs, so it keeps the deadline itself.
[[noreturn]] void AwaitDeath() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  while (NsSinceSignal() < kWaitInAllNs) SleepBriefly();
  Die(termination.number);
}

// The `syscall` instruction leaves its return address in rcx. A call that is to restart has been
// wound back by the instruction's two bytes.
bool WasInSystemCall(const ucontext_t& context) {
  const greg_t distance = context.uc_mcontext.gregs[REG_RCX] - context.uc_mcontext.gregs[REG_RIP];
  return distance == 0 || distance == 2;
}

void OnSignal(int number, siginfo_t* /*info*/, void* context) {
  const int saved_errno = errno;
  if (termination.watched != getpid()) Die(number);
  int none = 0;
  const bool is_first = termination.number.compare_exchange_strong(none, number);
  if (is_first) termination.signalled_ns = MonotonicNs();
  // Whoever presses Ctrl-C again does not want to wait. A second SIGTERM is often an echo.
  if (termination.is_exiting || (!is_first && number == SIGINT)) Die(number);
  if (is_first) sem_post(&termination.alarm);
  // A thread that sent the signal, or that waits for something, must not go on. Anywhere else it
  // may hold malloc's lock, so it runs up to its next call, as if the signal had come later.
  if (is_first && entered_here == 0 && WasInSystemCall(*static_cast<ucontext_t*>(context)))
    AwaitDeath();
  errno = saved_errno;
}

bool StandsInFor(int number) {
  return (number == SIGTERM || number == SIGINT) && termination.stands_in;
}

void InstallStandIn(int number, struct sigaction* old) {
  struct sigaction action {};
  action.sa_sigaction = OnSignal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  SetAction(number, &action, old);
}

void CloseGate() {
  for (int none = 0; !termination.entered.compare_exchange_strong(none, kGateClosed); none = 0) {
    if (NsSinceSignal() >= kWaitForCallsNs) {
      termination.entered += kGateClosed;
      return;
    }
    SleepBriefly();
  }
}

void SnapshotAtSignal() {
  while (sem_wait(&termination.alarm) != 0) {
  }
  CloseGate();
  TakeSnapshotWithin(std::chrono::nanoseconds(kWaitInAllNs - NsSinceSignal()));
  Die(termination.number);
}

// While a call is running, other threads must stay free to serve it, as tf.py_function does. The
// main thread never has that job.
void StopIfTerminated(int others_entered) {
  if (termination.signalled_ns != 0 && entered_here == 0 &&
      (others_entered <= 0 || ThisThreadId() == getpid()))
    AwaitDeath();
}

__attribute__((constructor)) void ResetTerminationInForks() {
  pthread_atfork(nullptr, nullptr, [] {
    termination.number = 0;
    termination.signalled_ns = 0;
    termination.entered = entered_here;
  });
}

}  // namespace

void WatchForTermination() {
  // The default action spares the first process of a namespace.
  if (getpid() == 1) return;
  sem_init(&termination.alarm, 0, 0);
  // The new thread must take none of the program's signals.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  pthread_t thread{};
  const auto run = [](void* /*nothing*/) -> void* { return SnapshotAtSignal(), nullptr; };
  const bool has_started = pthread_create(&thread, nullptr, run, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!has_started) return;
  pthread_detach(thread);
  termination.watched = getpid();
  termination.stands_in = true;
  for (const int number : {SIGTERM, SIGINT}) {
    struct sigaction action {};
    if (SetAction(number, nullptr, &action) == 0 && action.sa_handler == SIG_DFL)
      InstallStandIn(number, nullptr);
  }
}

void EnterTensorFlow() noexcept {
  StopIfTerminated(termination.entered);
  ++entered_here;
  if (termination.entered++ < 0) AwaitDeath();
}

void LeaveTensorFlow() noexcept {
  const int others_entered = --termination.entered;
  --entered_here;
  StopIfTerminated(others_entered);
}

void BeginExit() noexcept {
  if (termination.signalled_ns != 0) AwaitDeath();
  termination.is_exiting = true;
  if (termination.signalled_ns != 0) AwaitDeath();
}

void CancelExit() noexcept { termination.is_exiting = false; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int sigaction(int number, const struct sigaction* action,
                         struct sigaction* old) noexcept {
  if (!StandsInFor(number)) return SetAction(number, action, old);
  if (action != nullptr && action->sa_handler == SIG_DFL) {
    InstallStandIn(number, old);
  } else if (SetAction(number, action, old) != 0) {
    return -1;
  }
  if (old != nullptr && old->sa_sigaction == OnSignal) *old = {};
  return 0;
}

extern "C" sighandler_t signal(int number, sighandler_t handler) noexcept {
  auto* const set = next_signal != nullptr ? next_signal : LibcSignal;
  if (!StandsInFor(number)) return set(number, handler);
  struct sigaction old {};
  SetAction(number, nullptr, &old);
  if (handler == SIG_DFL) {
    InstallStandIn(number, nullptr);
  } else if (set(number, handler) == SIG_ERR) {
    return SIG_ERR;
  }
  return old.sa_sigaction == OnSignal ? SIG_DFL : old.sa_handler;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace tfreplay::hook
