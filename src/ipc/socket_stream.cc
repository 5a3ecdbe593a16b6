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
  if (bytes.size() > kBufferSize) {
    Transmit(bytes);
  } else {
    buffer_ += bytes;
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
  Get(storage, count);
  return bytes;
}

size_t SocketReader::ReadSome(char* out, size_t most) const {
  const ssize_t got = TEMP_FAILURE_RETRY(read(socket_, out, most));
  if (got <= 0) throw Error("the connection is closed");
  return got;
}

}  // namespace tfreplay::ipc
