// One client's stream of Events, whatever carries it.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include "debug/gates.h"
#include "debug/problems.h"
#include "debug/reassembler.h"

namespace tfreplay {

// Called on each stream's own thread.
class ListenerClient {
 public:
  virtual ~ListenerClient() = default;

  // If the sender `waits`, it does so until this returns, and may take the result for the value.
  virtual std::optional<Tensor> Received(uint64_t run, const DebugTensor& tensor, bool waits) = 0;
  virtual void Ended(uint64_t run, uint64_t tensors) = 0;
};

// What all streams share. Everything that it refers to must outlive them.
struct ListenerState {
  Gates& gates;
  Problems& problems;
  ListenerClient& client;
  DebugPublisher* forward;  // May be null.
  ChunkMemory memory;
  std::atomic<uint64_t> runs{0};
};

class ListenedRun {
 public:
  explicit ListenedRun(ListenerState& state)
      : state_(state), number_(++state.runs), chunks_(state.memory) {}

  // Returns the reply, if the sender waits for one. A bad event is told as a problem, and still
  // gets its reply. `content`, unless it is empty, is that of its tensor.
  std::optional<tf::EventReply> Take(tf::Event& event, ScatteredBytes content);

  // For a stream that its client has closed. It lifts the breakpoints, at which the client would
  // wait for good if its next run met another server.
  [[nodiscard]] tf::EventReply LastReply() const;

  enum class Ending { kClosed, kBrokenOff };
  void End(Ending ending);

 private:
  // Each sets `reply` before anything can fail, if one is due.
  void TakeCoreMetadata(const tf::Event& event, std::optional<tf::EventReply>& reply);
  void TakeGraph(const tf::Event& event, std::optional<tf::EventReply>& reply);
  void TakeTensor(tf::Event& event, ScatteredBytes content, std::optional<tf::EventReply>& reply);

  void AddGateChanges(tf::EventReply& reply);
  // Null if there is nowhere to forward to. It passes on the graphs that have come.
  DebugRun* Forwarded();

  ListenerState& state_;
  const uint64_t number_;
  Reassembler chunks_;
  CoreMetadata metadata_;
  std::unique_ptr<DebugRun> forwarded_;
  // TensorFlow sends its graphs before the core metadata, with which a forwarded run must begin.
  std::map<std::string, std::string> waiting_graphs_;
  std::string subject_;  // Of the event at hand, for a message.
  std::map<WatchKey, GateState> told_;
  uint64_t told_version_ = 0;
  uint64_t tensors_ = 0;
  // Most tensors of a stream have the same metadata.
  std::optional<std::pair<std::string, ChunkPlace>> last_place_;
};

}  // namespace tfreplay
