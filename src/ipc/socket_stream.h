// Sends and receives messages on a stream socket. Large tensors go straight between the socket and
// their own memory, or through a BulkLane. Neither class owns the socket or is thread-safe.
#pragma once

#include <vector>

#include "base/clock.h"
#include "ipc/bulk_lane.h"
#include "ipc/wire.h"

namespace tfreplay::ipc {

class SocketWriter : private Sink {
 public:
  explicit SocketWriter(int socket) : socket_(socket) {}

  // The reader must begin to use it at the same message.
  void UseLane(int descriptor) { lane_.emplace(descriptor); }

  enum class Result { kSent, kPeerGone, kStalled };

  // Returns kStalled if the peer accepts no byte for as long as `patience`. After any failure,
  // every later call fails in the same way.
  template <typename Message>
  Result Send(const Message& message, Seconds patience = Seconds::max()) {
    patience_ = patience;
    Encoder::Encode(message, *this);
    Flush();
    return result_;
  }

  // Buffers the message. It is sent by the next Send, or sooner if the buffer fills.
  template <typename Message>
  void Queue(const Message& message) {
    patience_ = Seconds::max();
    Encoder::Encode(message, *this);
  }

 private:
  void Put(std::string_view bytes) override;
  void Flush();
  void Transmit(std::string_view bytes);
  void PutInLane(BulkLane& lane, std::string_view bytes);

  int socket_;
  Seconds patience_{};
  std::string buffer_;
  Result result_ = Result::kSent;
  std::optional<BulkLane> lane_;
};

class SocketReader : private Source {
 public:
  explicit SocketReader(int socket);

  void UseLane(int descriptor) { lane_.emplace(descriptor); }

  // Blocks until a message is whole. Returns nothing if the peer is gone, or its bytes do not
  // decode.
  template <typename Message>
  std::optional<Message> Receive() {
    try {
      return Decoder(*this).Next<Message>();
    } catch (const std::exception&) {
      return std::nullopt;
    }
  }

 private:
  void GetBeyondUnread(char* out, size_t count) override;
  Bytes Take(size_t count) override;
  size_t ReadSome(char* out, size_t most) const;

  int socket_;
  std::vector<char> buffer_;
  std::optional<BulkLane> lane_;
};

}  // namespace tfreplay::ipc
