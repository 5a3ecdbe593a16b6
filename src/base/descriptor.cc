#include "base/descriptor.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "tfreplay/status.h"

namespace tfreplay {
namespace {

const char* RemedyFor(int error) {
  switch (error) {
    case ENOENT:
    case ENOTDIR:
      return "; check the path";
    case EACCES:
    case EROFS:
      return "; check the permissions, or choose another path";
    case ENOSPC:
    case EDQUOT:
      return "; free some space, or choose another disk";
    case EFBIG:
      return "; raise the limit (ulimit -f)";
    default:
      return "";
  }
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Pipe Pipe::Make() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) ThrowSystemError("cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::pair<Descriptor, Descriptor> MakeSocketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    ThrowSystemError("cannot make a socket");
  constexpr int kBufferSize = 4 << 20;  // The kernel may grant less.
  for (const int end : ends)
    setsockopt(end, SOL_SOCKET, SO_SNDBUF, &kBufferSize, sizeof(kBufferSize));
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void ThrowSystemError(const std::string& what) {
  const int error = errno;
  throw Error(what + ": " + std::strerror(error) + RemedyFor(error));
}

bool WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written <= 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

std::string ReadToEnd(int fd) {
  std::string text;
  std::array<char, 16384> chunk;
  while (true) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk.data(), chunk.size()));
    if (got <= 0) return text;
    text.append(chunk.data(), got);
  }
}

}  // namespace tfreplay
