#include "ipc/socket_stream.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace tfreplay::ipc {
namespace {

constexpr size_t kBufferSize = size_t{64} << 10;

}  // namespace

void SocketWriter::Put(std::string_view bytes) {
  if (buffer_.size() + bytes.size() > kBufferSize) Flush();
  if (lane_ && bytes.size() >= BulkLane::kLeastBytes) {
    PutInLane(*lane_, bytes);
  } else if (bytes.size() > kBufferSize) {
    Transmit(bytes);
  } else {
    buffer_ += bytes;
  }
}

void SocketWriter::PutInLane(BulkLane& lane, std::string_view bytes) {
  for (Clock::time_point moved = Clock::now(); !bytes.empty() && result_ == Result::kSent;) {
    if (!lane.is_full()) {
      bytes.remove_prefix(lane.Fill(bytes));
      Transmit("+");
      moved = Clock::now();
      continue;
    }
    // A worker in a long call is asked less often.
    const Seconds waited = Clock::now() - moved;
    const timespec pause{0, waited < Seconds(0.05) ? 200'000 : 5'000'000};
    pollfd hang_up{socket_, 0, 0};
    if (ppoll(&hang_up, 1, &pause, nullptr) > 0) result_ = Result::kPeerGone;
    if (waited > patience_ && lane.is_full()) result_ = Result::kStalled;
  }
}

void SocketWriter::Flush() {
  Transmit(buffer_);
  buffer_.clear();
}

void SocketWriter::Transmit(std::string_view bytes) {
  while (!bytes.empty() && result_ == Result::kSent) {
    const ssize_t sent = send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
    } else if (errno == EAGAIN) {
      const double milliseconds = patience_.count() * 1000;
      pollfd writable{socket_, POLLOUT, 0};
      if (poll(&writable, 1, milliseconds < INT32_MAX ? static_cast<int>(milliseconds) + 1 : -1) ==
          0)
        result_ = Result::kStalled;
    } else if (errno != EINTR) {
      result_ = Result::kPeerGone;
    }
  }
}

SocketReader::SocketReader(int socket) : socket_(socket), buffer_(kBufferSize) {}

void SocketReader::GetBeyondUnread(char* out, size_t count) {
  while (count > 0) {
    size_t got = 0;
    if (unread_.empty() && count >= buffer_.size()) {
      got = ReadSome(out, count);
    } else {
      if (unread_.empty()) unread_ = {buffer_.data(), ReadSome(buffer_.data(), buffer_.size())};
      got = unread_.copy(out, count);
      unread_.remove_prefix(got);
    }
    out += got;
    count -= got;
  }
}

Bytes SocketReader::Take(size_t count) {
  char* storage = nullptr;
  Bytes bytes = Bytes::Allocate(count, &storage);
  if (!lane_ || count < BulkLane::kLeastBytes) {
    Get(storage, count);
    return bytes;
  }
  for (std::span rest(storage, count); !rest.empty(); rest = rest.subspan(lane_->Empty(rest))) {
    char filled = 0;
    Get(&filled, 1);
  }
  return bytes;
}

size_t SocketReader::ReadSome(char* out, size_t most) const {
  const ssize_t got = TEMP_FAILURE_RETRY(read(socket_, out, most));
  if (got <= 0) throw Error("the connection is closed");
  return got;
}

}  // namespace tfreplay::ipc
