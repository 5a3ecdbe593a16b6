#include "record/collector.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/companion.h"
#include "base/text.h"
#include "runtime/machine.h"

namespace tfreplay {
namespace {

void AppendToList(std::string& list, const std::string& item) {
  list += (list.empty() ? "" : ":") + item;
}

bool IsGone(pid_t pid) { return kill(pid, 0) != 0 && errno == ESRCH; }

bool FileHolds(pid_t pid, const std::string& name, const std::string& text) {
  return ProcessFile(pid, name).find(text) != std::string::npos;
}

// The running processes that were started for this collector and have TensorFlow loaded.
std::vector<pid_t> Survivors(const std::string& address) {
  std::vector<pid_t> survivors;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator("/proc", ignored)) {
    const auto pid = ParseNumber<pid_t>(entry.path().filename().native());
    if (pid && FileHolds(*pid, "environ", address) && FileHolds(*pid, "maps", "libtensorflow")) {
      survivors.push_back(*pid);
    }
  }
  return survivors;
}

}  // namespace

Collector::Collector(std::function<void(const Event&)> emit, const ipc::CaptureOptions& capture,
                     const CallRange& window)
    : capture_(capture),
      window_(window),
      shared_{std::move(emit), ThisMachine(), EpochOffsetNs()} {}

void Collector::RequestSnapshots() {
  for (ProcessStream& stream : streams_) stream.RequestSnapshot();
}

void Collector::SetPaused(bool is_paused) {
  is_paused_ = is_paused && capture_.may_pause;
  for (const ProcessStream& stream : streams_) stream.control().is_paused = is_paused_;
}

void Collector::EmitHashes(FileHasher::Wait wait) {
  for (const FileContent& hash : shared_.hasher.TakeFinished(wait)) shared_.emit(hash);
}

void Collector::Prepare(Environment& environment) const {
  fs::path hook = FindCompanion(ipc::kHookName);
  // The loader splits LD_PRELOAD at spaces too, and offers no way to escape them.
  if (hook.native().find(' ') != std::string::npos) {
    AppendToList(environment["LD_LIBRARY_PATH"], hook.parent_path());
    hook = hook.filename();
  }
  AppendToList(environment["LD_PRELOAD"], hook);
  environment[ipc::kCollectorVariable] = listener_.address();
}

bool Collector::Poll() {
  constexpr Seconds kRollCallInterval{0.1};
  AcceptProcesses();
  AcceptStrays(census_.FindStrays());
  if (Clock::now() >= next_roll_call_) {
    Retire([](const ProcessStream& stream) { return IsGone(stream.pid()); });
    next_roll_call_ = After(kRollCallInterval);
  }
  EmitHashes(FileHasher::Wait::kNo);
  return Drain();
}

void Collector::AcceptProcesses() {
  while (const auto caller = listener_.Accept()) {
    census_.NoteConnected(caller->pid);
    try {
      const Descriptor ring = ipc::RingMemory::Create("tfreplay-ring", capture_.buffer_bytes);
      AddStream(caller->pid, ring.get());
      HandOver(*caller, ring.get());
    } catch (const Error& error) {
      ReportUnrecorded(std::to_string(caller->pid), error.what());
    }
  }
}

void Collector::AcceptStrays(const std::vector<Census::Stray>& strays) {
  for (const Census::Stray& stray : strays) {
    const std::string process = fmt::format("{} ({})", stray.pid, stray.name);
    if (!stray.ring) {
      ReportUnrecorded(process, Census::Describe(stray.reason));
      continue;
    }
    try {
      AddStream(stray.pid, stray.ring.get());
    } catch (const Error& error) {
      ReportUnrecorded(process, error.what());
    }
  }
}

void Collector::AddStream(pid_t pid, int ring) {
  // A process connects a second time only after an exec, which has ended its first stream.
  Retire([&](const ProcessStream& stream) { return stream.pid() == pid; });
  ipc::Control& control = streams_.emplace_back(pid, ring, shared_).control();
  control.options = capture_;
  control.is_paused = is_paused_;
  // These are exact if no other process makes calls meanwhile.
  if (window_.first > shared_.calls + 1) control.snapshot_from[0] = window_.first - shared_.calls;
  if (window_.last != UINT64_MAX && window_.last > shared_.calls)
    control.snapshot_from[1] = window_.last + 1 - shared_.calls;
  control.is_ready = true;
}

void Collector::ReportUnrecorded(const std::string& process, const std::string& reason) const {
  shared_.emit(Gap{.reason = fmt::format("process {} was not recorded: {}", process, reason)});
}

bool Collector::Drain() {
  // Whatever was sent before this moment is visible by now, in every ring. So taking only that,
  // oldest first, never puts one process's call ahead of another's that it waited for.
  const int64_t horizon = MonotonicNs();
  bool worked = false;
  while (true) {
    ProcessStream* oldest = nullptr;
    int64_t oldest_time = horizon;
    for (ProcessStream& stream : streams_) {
      auto time = stream.NextTime();
      // A process in another time namespace may be ahead of us for good.
      if (time && *time > horizon && *time > MonotonicNs()) time = horizon;
      if (time && *time <= oldest_time) {
        oldest = &stream;
        oldest_time = *time;
      }
    }
    if (oldest == nullptr) return worked;
    const uint64_t calls_before = shared_.calls;
    oldest->TranslateNext();
    if (shared_.processes > 1 && shared_.calls != calls_before && shared_.calls == window_.first)
      RequestSnapshots();
    worked = true;
  }
}

void Collector::Retire(const std::function<bool(const ProcessStream&)>& is_over) {
  for (auto stream = streams_.begin(); stream != streams_.end();) {
    if (!is_over(*stream)) {
      ++stream;
      continue;
    }
    Drain();
    stream->Finish();
    stream = streams_.erase(stream);
  }
}

void Collector::Finish() {
  AcceptProcesses();
  AcceptStrays(census_.FindLastStrays());
  std::vector<pid_t> running = Survivors(listener_.address());
  for (const ProcessStream& stream : streams_) {
    if (!IsGone(stream.pid()) && !stream.control().has_left &&
        std::ranges::count(running, stream.pid()) == 0)
      running.push_back(stream.pid());
  }
  Retire([](const ProcessStream& /*stream*/) { return true; });
  EmitHashes(FileHasher::Wait::kForAll);
  for (const pid_t pid : running) {
    shared_.emit(
        Gap{.reason = fmt::format("process {} outlived the recording; raise --wait", pid)});
  }
}

}  // namespace tfreplay
