// Handles the Events that a listener gets on one client's stream, which is one run. Nothing here
// depends on gRPC.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include "tfdbg/gates.h"
#include "tfdbg/problems.h"
#include "tfdbg/reassembler.h"

namespace tfreplay {

// Gets what the listener receives. Each stream calls it on its own thread, so it must be
// thread-safe.
class ListenerClient {
 public:
  virtual ~ListenerClient() = default;

  // If `waits`, the sender is at a breakpoint until this returns. A tensor that is returned is then
  // sent back, to replace the watched one.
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

// Call Take for each event, and then End once. Not thread-safe.
class ListenedRun {
 public:
  explicit ListenedRun(ListenerState& state)
      : state_(state), number_(++state.runs), chunks_(state.memory) {}

  // Returns the reply, if the sender waits for one. A bad event is added to the problems, and still
  // gets its reply. If `content` is not empty, it is the tensor_content that was left out of
  // `event`.
  std::optional<tf::EventReply> Take(tf::Event& event, ScatteredBytes content);

  // The reply for a stream that its client has closed. It lifts the breakpoints. Otherwise the
  // client would wait at them for ever, if its next run met another server.
  [[nodiscard]] tf::EventReply LastReply() const;

  enum class Ending { kClosed, kBrokenOff };
  void End(Ending ending);

 private:
  // If a reply is due, each of these sets `reply` before anything can fail.
  void TakeCoreMetadata(const tf::Event& event, std::optional<tf::EventReply>& reply);
  void TakeGraph(const tf::Event& event, std::optional<tf::EventReply>& reply);
  void TakeTensor(tf::Event& event, ScatteredBytes content, std::optional<tf::EventReply>& reply);

  void AddGateChanges(tf::EventReply& reply);
  // Returns the run to forward to, or null if there is none. It begins that run if need be, and
  // sends it the waiting graphs.
  DebugRun* Forwarded();

  ListenerState& state_;
  const uint64_t number_;
  Reassembler chunks_;
  CoreMetadata metadata_;
  std::unique_ptr<DebugRun> forwarded_;
  // TensorFlow sends its graphs before the core metadata, with which a forwarded run must begin.
  std::map<std::string, std::string> waiting_graphs_;
  std::string subject_;  // Names the current event in a message.
  std::map<WatchKey, GateState> told_;
  uint64_t told_version_ = 0;
  uint64_t tensors_ = 0;
  // Most tensors of a stream have the same metadata.
  std::optional<std::pair<std::string, ChunkPlace>> last_place_;
};

}  // namespace tfreplay
