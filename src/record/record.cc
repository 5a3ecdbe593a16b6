#include "record/record.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "record/collector.h"
#include "record/group_witness.h"
#include "record/live_trace.h"
#include "record/output.h"

namespace tfreplay {
namespace {

// Watches over the program and all of its descendants, and forwards signals to the program.
class Family {
 public:
  // `toggle_signal`, unless it is 0, calls `toggle` and does not reach the program.
  Family(int toggle_signal, std::function<void()> toggle)
      : toggle_signal_(toggle_signal), toggle_(std::move(toggle)) {
    sigset_t signals;
    sigemptyset(&signals);
    // The last two would end us over a closed terminal or a file size limit.
    for (const int number :
         {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXFSZ}) {
      sigaddset(&signals, number);
    }
    std::signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &original_mask_);
    signals_ = Descriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!signals_) ThrowSystemError("cannot watch for signals");
    witness_.emplace(signals);
    // Orphans become ours, so that we know when the last of them is gone.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
  }

  void Start(SpawnOptions options, Seconds wait_for_children) {
    options.signal_mask = original_mask_;
    program_ = Spawn(options);
    patience_ = wait_for_children;
  }

  [[nodiscard]] int descriptor() const { return signals_.get(); }
  [[nodiscard]] ExitStatus status() const { return status_.value_or(ExitStatus{}); }
  [[nodiscard]] bool has_children() const { return has_children_; }

  // Returns whether to go on waiting.
  bool Update() {
    signalfd_siginfo signal{};
    while (read(signals_.get(), &signal, sizeof(signal)) == sizeof(signal)) Handle(signal);
    return !status_ || (has_children_ && Clock::now() < deadline_);
  }

 private:
  void Handle(const signalfd_siginfo& signal) {
    const auto number = static_cast<int>(signal.ssi_signo);
    if (number == SIGCHLD) return Reap();
    if (number == toggle_signal_) return toggle_();
    if (number == SIGPIPE || number == SIGXFSZ) return;
    // A second Ctrl-C would interrupt the program while it is saving its work.
    const bool reached_program = (witness_->AlsoGot(number) && getpgid(program_) == getpgrp()) ||
                                 static_cast<pid_t>(signal.ssi_pid) == program_;
    if (status_) {
      deadline_ = Clock::now();
    } else if (!reached_program) {
      kill(program_, number);
    }
  }

  void Reap() {
    int wait_status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &wait_status, WNOHANG)) > 0) {
      if (child != program_) continue;
      status_ = ExitStatus::FromWait(wait_status);
      deadline_ = After(patience_);
    }
    has_children_ = child == 0;
  }

  int toggle_signal_;
  std::function<void()> toggle_;
  sigset_t original_mask_{};
  Descriptor signals_;
  std::optional<GroupWitness> witness_;
  pid_t program_ = 0;
  Seconds patience_{};
  std::optional<ExitStatus> status_;
  bool has_children_ = true;
  Clock::time_point deadline_;
};

// The hook never signals us, since that would cost the program a system call for each TensorFlow
// call. So we poll often while calls are coming, and less often otherwise.
void Nap(const Collector& collector, const Family& family, Clock::time_point last_work) {
  const bool busy = Clock::now() - last_work < std::chrono::seconds(1);
  std::array<pollfd, 2> wakers = {
      {{collector.descriptor(), POLLIN, 0}, {family.descriptor(), POLLIN, 0}}};
  poll(wakers.data(), wakers.size(), busy ? 8 : 20);
}

}  // namespace

RecordResult RecordProgram(const RecordOptions& options) {
  CheckOverwrite(options.output, options.overwrite);
  RecordResult result;
  Output output(options, result);
  ipc::CaptureOptions capture = options.capture;
  capture.snapshot_every = options.last_calls;
  // A window of calls and a timeline need every call to be seen.
  capture.may_pause =
      options.toggle_signal != 0 && options.calls == CallRange{} && options.trace.empty();
  std::optional<LiveTrace> trace;
  if (!options.trace.empty()) trace.emplace(options.trace, options.overwrite, options.warn);
  Collector collector(
      [&](const Event& event) {
        output.Add(event);
        if (trace) trace->Note(event);
      },
      capture, options.calls);
  if (trace)
    collector.OnTrace(
        [&](CallId call, std::string_view metadata) { trace->Attach(call, metadata); });
  SpawnOptions spawn{.command = options.command};
  collector.Prepare(spawn.environment);

  Family family(options.toggle_signal, [&] {
    collector.Poll();            // What came before the signal belongs before it.
    collector.SetPaused(false);  // The hook must leave out no call that the output would keep.
    output.Toggle(collector.NowNs());
    collector.SetPaused(!output.is_on());
    collector.RequestSnapshots();
    options.tell(output.is_on() ? "recording started" : "recording paused");
  });
  family.Start(spawn, options.wait_for_children);
  // With SCHED_BATCH, our waking does not preempt one of the program's threads, for which its other
  // threads would then wait.
  const sched_param no_priority{};
  sched_setscheduler(0, SCHED_BATCH, &no_priority);
  output.Open();  // Only now, so that a mistyped command costs no earlier recording.
  for (auto last_work = Clock::now(); family.Update(); Nap(collector, family, last_work)) {
    if (collector.Poll()) last_work = Clock::now();
    output.FlushIfDue();
  }
  collector.Finish();
  result.program_calls = collector.calls() + result.sample.unsampled + result.sample.dropped;
  if (trace) result.traced_calls = trace->Finish();
  result.program = family.status();
  result.left_children = family.has_children();
  output.Finish({result.program.code, result.program.signal});
  return result;
}

}  // namespace tfreplay
