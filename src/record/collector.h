// The collector is the recorder's end of the hook. It gathers the calls of all recorded processes
// into one stream, in the order in which they happened.
#pragma once

#include <functional>
#include <list>

#include <string_view>
#include "base/clock.h"
#include "ipc/rendezvous.h"
#include "record/census.h"
#include "record/process_stream.h"

namespace tfreplay {

// Call Prepare on the program's environment, then Poll often while it runs, and Finish once at the
// end. Nothing is read between polls, and a process whose ring is full waits. Not thread-safe.
class Collector {
 public:
  // `emit` must not throw, and must not keep the events' tensors, which are in shared memory. The
  // hook is asked for snapshots at both ends of `window`.
  explicit Collector(std::function<void(const Event&)> emit,
                     const ipc::CaptureOptions& capture = {}, const CallRange& window = {});

  // `take` gets each traced call's RunMetadata, just before the call's end. It must not throw.
  void OnTrace(std::function<void(CallId, std::string_view)> take) {
    shared_.trace = std::move(take);
  }

  // Asks every session for a snapshot to restore from, before its next call.
  void RequestSnapshots();
  // Only with CaptureOptions::may_pause, and such a collector starts paused.
  void SetPaused(bool is_paused);
  [[nodiscard]] uint64_t calls() const { return shared_.calls; }
  // On the clock of the events.
  [[nodiscard]] int64_t NowNs() const { return shared_.epoch_offset_ns + MonotonicNs(); }

  // Adds the hook to LD_PRELOAD, and sets the variable that holds this collector's address.
  void Prepare(Environment& environment) const;
  // Readable when a new process is waiting for Poll().
  [[nodiscard]] int descriptor() const { return listener_.descriptor(); }

  // Returns whether there was anything to do.
  bool Poll();

  // Ends every stream. A process that is still running leaves a gap, as do those that have loaded
  // TensorFlow but not yet used it.
  void Finish();

 private:
  void AcceptProcesses();
  void AcceptStrays(const std::vector<Census::Stray>& strays);
  // Throws Error if the ring cannot be mapped.
  void AddStream(pid_t pid, int ring);
  void ReportUnrecorded(const std::string& process, const std::string& reason) const;
  bool Drain();
  void Retire(const std::function<bool(const ProcessStream&)>& is_over);

  void EmitHashes(FileHasher::Wait wait);

  ipc::CaptureOptions capture_;
  bool is_paused_ = capture_.may_pause;
  CallRange window_;
  ipc::Listener listener_;
  Census census_{listener_.address()};
  ProcessStream::Shared shared_;
  std::list<ProcessStream> streams_;
  Clock::time_point next_roll_call_;
};

}  // namespace tfreplay
