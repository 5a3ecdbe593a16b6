#include "record/record.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "record/collector.h"
#include "record/group_witness.h"
#include "recording/recording_writer.h"

namespace tfreplay {
namespace {

// The file, and what is known about it. No failure here reaches the program.
class Output {
 public:
  Output(const RecordOptions& options, RecordResult& result) : options_(options), result_(result) {}

  void Open() {
    Try([&] { writer_.emplace(OutputFile::Create(options_.output, options_.overwrite)); });
  }

  void Write(const Event& event) {
    if (std::holds_alternative<CallBegin>(event)) {
      ++result_.calls;
      ++result_.unfinished_calls;
    }
    if (std::holds_alternative<CallEnd>(event)) --result_.unfinished_calls;
    if (std::holds_alternative<ProcessBegin>(event)) ++result_.processes;
    if (const auto* gap = std::get_if<Gap>(&event)) result_.gaps.push_back(gap->reason);
    if (!flush_due_) flush_due_ = After(kFlushDelay);
    if (writer_) Try([&] { writer_->Write(event); });
  }

  void FlushIfDue() {
    if (flush_due_ && Clock::now() >= *flush_due_) Flush();
  }

  void Flush() {
    flush_due_.reset();
    if (writer_) Try([&] { writer_->Flush(); });
    if (writer_) result_.file_bytes = writer_->size();
  }

 private:
  static constexpr Seconds kFlushDelay{0.1};

  void Try(const std::function<void()>& action) {
    try {
      action();
    } catch (const std::exception& error) {
      writer_.reset();
      result_.write_failed = true;
      options_.warn(std::string(error.what()) + ". The program goes on unrecorded");
    }
  }

  const RecordOptions& options_;
  RecordResult& result_;
  std::optional<RecordingWriter> writer_;
  std::optional<Clock::time_point> flush_due_;
};

// The program and all that it starts.
class Family {
 public:
  Family() {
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

  sigset_t original_mask_{};
  Descriptor signals_;
  std::optional<GroupWitness> witness_;
  pid_t program_ = 0;
  Seconds patience_{};
  std::optional<ExitStatus> status_;
  bool has_children_ = true;
  Clock::time_point deadline_;
};

// The hook never signals us, which would cost the program a system call for each of its own. So
// we look often while calls are coming, and seldom otherwise.
void Nap(const Collector& collector, const Family& family, Clock::time_point last_work) {
  const bool busy = Clock::now() - last_work < std::chrono::seconds(1);
  std::array<pollfd, 2> wakers = {
      {{collector.descriptor(), POLLIN, 0}, {family.descriptor(), POLLIN, 0}}};
  poll(wakers.data(), wakers.size(), busy ? 2 : 20);
}

}  // namespace

RecordResult RecordProgram(const RecordOptions& options) {
  CheckOverwrite(options.output, options.overwrite);
  RecordResult result;
  Output output(options, result);
  Collector collector([&](const Event& event) { output.Write(event); });
  SpawnOptions spawn{.command = options.command};
  collector.Prepare(spawn.environment);

  Family family;
  family.Start(spawn, options.wait_for_children);
  output.Open();  // Only now, so that a mistyped command costs no earlier recording.
  for (auto last_work = Clock::now(); family.Update(); Nap(collector, family, last_work)) {
    if (collector.Poll()) last_work = Clock::now();
    output.FlushIfDue();
  }
  collector.Finish();
  result.program = family.status();
  result.left_children = family.has_children();
  output.Write(ProgramEnd{result.program.code, result.program.signal});
  output.Flush();
  return result;
}

}  // namespace tfreplay
