// A queue of messages in shared memory, from one recorded process to the collector.
//
// The memory outlives a killed writer, and only whole frames are ever published. It is mapped
// twice in a row, so that a frame is contiguous even where it wraps. A message takes one frame
// unless it is over half the ring. Neither side is thread-safe.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/descriptor.h"
#include "ipc/control.h"
#include "ipc/wire.h"

namespace tfreplay::ipc {

// Positions count bytes since the start, and never wrap.
struct RingHeader {
  alignas(64) std::atomic<uint64_t> published;
  std::atomic<uint64_t> lost;
  alignas(64) std::atomic<uint64_t> consumed;
  alignas(64) Control control;
};

// Owns one process's mapping of a ring.
class RingMemory {
 public:
  // A new, empty ring, which is smaller than `capacity` only if this process's limits demand it.
  static Descriptor Create(const char* name = "tfreplay-ring",
                           size_t capacity = CaptureOptions{}.buffer_bytes);

  // Does not keep `descriptor`. A forked child does not inherit the mapping.
  explicit RingMemory(int descriptor);
  RingMemory(const RingMemory&) = delete;
  RingMemory& operator=(const RingMemory&) = delete;
  ~RingMemory();

  [[nodiscard]] RingHeader& header() const { return *reinterpret_cast<RingHeader*>(base_); }
  [[nodiscard]] Control& control() const { return header().control; }
  [[nodiscard]] size_t capacity() const { return capacity_; }
  [[nodiscard]] char* At(uint64_t position) const;
  // Lets go of the shared memory. Only a blank, private header is left.
  void Unshare();

 private:
  char* base_ = nullptr;
  size_t capacity_ = 0;
};

// The hook's end. Send makes no system call unless the ring is full. Then it waits for the reader,
// for ten seconds at most.
class RingWriter : private Sink {
 public:
  // While the ring is full, the writer calls `keep_waiting` ten times a second, and gives up if
  // that returns false.
  RingWriter(int descriptor, std::function<bool()> keep_waiting);

  // Drops the message, and counts it as lost, if the reader stalls or is gone.
  template <typename Message>
  void Send(const Message& message) {
    StartMessage();
    Encoder::Encode(message, *this);
    FinishMessage();
  }
  void CountLost();
  // The bytes that could be sent without waiting. Any thread may ask.
  [[nodiscard]] uint64_t room() const;
  // Tells the reader that no more will come. Only control() may be used afterwards.
  void Leave();
  [[nodiscard]] uint64_t sent_bytes() const { return sent_bytes_; }
  [[nodiscard]] Control& control() const { return memory_.control(); }

 private:
  void StartMessage();
  void WrapEarly();
  void Put(std::string_view bytes) override;
  void FinishMessage();
  void PublishFrame(uint32_t flags);
  bool WaitForRoom(size_t payload_size);

  RingMemory memory_;
  std::function<bool()> keep_waiting_;
  uint64_t sent_bytes_ = 0;
  uint64_t frame_start_ = 0;
  size_t payload_size_ = 0;
  size_t largest_payload_ = 0;
  uint32_t flags_ = 0;
  bool dropping_ = false;
  std::optional<uint64_t> stalled_at_;  // The reader's position when the writer last gave up.
};

// The collector's end. It never waits.
class RingReader {
 public:
  struct Message {
    std::string_view bytes;  // Valid until Pop().
    int64_t time_ns;         // When it was published, on the monotonic clock.
    uint64_t lost_before;    // All messages dropped so far.
  };

  explicit RingReader(int descriptor) : memory_(descriptor) {}

  // The oldest whole message. Throws Error if the ring holds nonsense.
  std::optional<Message> Peek();
  // Discards the message that Peek has returned, so that the writer may reuse its memory.
  void Pop();
  [[nodiscard]] uint64_t lost() const;
  [[nodiscard]] Control& control() const { return memory_.control(); }

 private:
  void Release();

  RingMemory memory_;
  // Touching a shared counter takes its cache line from the other side's core. So the reader keeps
  // copies, and reads and writes the counters only now and then.
  uint64_t published_ = 0;
  uint64_t released_ = 0;
  uint64_t position_ = 0;
  std::string assembled_;
  std::optional<Message> front_;
};

}  // namespace tfreplay::ipc
