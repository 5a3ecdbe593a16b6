#pragma once

#include <functional>
#include <list>

#include <string_view>
#include "base/clock.h"
#include "ipc/rendezvous.h"
#include "record/process_stream.h"

namespace tfreplay {

// Gathers the calls of every process that is started with its environment into one stream, in the
// order in which they happened. It works only inside Poll(). Not thread-safe.
class Collector {
 public:
  // `emit` must not throw, and must not keep the events' tensors, which are in shared memory.
  // Snapshots are taken at both ends of `window`.
  explicit Collector(std::function<void(const Event&)> emit,
                     const ipc::CaptureOptions& capture = {}, const CallRange& window = {});

  // `take` gets each traced call's RunMetadata, just before the call's end. It must not throw.
  void OnTrace(std::function<void(CallId, std::string_view)> take) {
    shared_.trace = std::move(take);
  }

  // Has every session read its state before its next call.
  void RequestSnapshots();

  // Adds the hook, and the way to this collector.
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
  bool Drain();
  void Retire(const std::function<bool(const ProcessStream&)>& is_over);

  void EmitHashes(FileHasher::Wait wait);

  ipc::CaptureOptions capture_;
  CallRange window_;
  ipc::Listener listener_;
  ProcessStream::Shared shared_;
  std::list<ProcessStream> streams_;
  Clock::time_point next_roll_call_;
};

}  // namespace tfreplay
