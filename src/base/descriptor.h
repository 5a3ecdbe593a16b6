// Owns file descriptors, and turns errno into Error. Every descriptor that is made here closes on
// exec.
#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace tfreplay {

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

struct Pipe {
  Descriptor read_end;
  Descriptor write_end;

  static Pipe Make();
};

std::pair<Descriptor, Descriptor> MakeSocketPair();

// Throws Error: "`what`: No such file or directory", with a remedy where errno suggests one.
[[noreturn]] void ThrowSystemError(const std::string& what);

// Returns false, with errno set, if not everything was written.
bool WriteAll(int fd, std::string_view bytes);

// Reads to the end of a pipe, or of a file whose size is unknown. An error counts as the end.
std::string ReadToEnd(int fd);

}  // namespace tfreplay
