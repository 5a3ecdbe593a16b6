#include "base/uncached_output.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/assertion.h"

namespace tfreplay {
namespace {

constexpr size_t kPage = 4096;
constexpr size_t kCapacity = size_t{4} << 20;
constexpr size_t kShortestDirect = size_t{512} << 10;
constexpr std::chrono::milliseconds kLongestBurst{50};

}  // namespace

UncachedOutput::UncachedOutput(Descriptor file, std::string name)
    : file_(std::move(file)),
      name_(std::move(name)),
      storage_(Bytes::Allocate(kCapacity + kPage, &buffer_)) {
  buffer_ += -reinterpret_cast<uintptr_t>(buffer_) % kPage;
}

void UncachedOutput::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t count = bytes.copy(buffer_ + size_, kCapacity - size_);
    size_ += count;
    bytes.remove_prefix(count);
    if (size_ == kCapacity) Flush();
  }
}

size_t UncachedOutput::WriteDirectly() {
  const auto start = Clock::now();
  if (size_ < kShortestDirect || rested_ > start + kLongestBurst ||
      fcntl(file_.get(), F_SETFL, O_DIRECT) != 0)
    return 0;
  const ssize_t count =
      pwrite(file_.get(), buffer_, size_ - size_ % kPage, static_cast<off_t>(offset_));
  fcntl(file_.get(), F_SETFL, 0);
  // Direct writes may take at most a quarter of the time. More would fill the ring, and stall the
  // program.
  rested_ = std::max(rested_, start) + 4 * (Clock::now() - start);
  return std::max<ssize_t>(count, 0);
}

void UncachedOutput::Flush() {
  TFREPLAY_ASSERT(written_ <= size_ && offset_ % kPage == 0);
  for (written_ = std::max(written_, WriteDirectly()); written_ < size_;) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(
        file_.get(), buffer_ + written_, size_ - written_, static_cast<off_t>(offset_ + written_)));
    if (count <= 0) ThrowSystemError("cannot write " + name_);
    written_ += count;
  }
  // A network file system may report a full disk only at a close, so we close a copy.
  if (const int copy = fcntl(file_.get(), F_DUPFD_CLOEXEC, 0); copy >= 0 && close(copy) != 0)
    ThrowSystemError("cannot write " + name_);
  const size_t whole_pages = size_ - size_ % kPage;
  size_ = written_ = size_ - whole_pages;
  std::memmove(buffer_, buffer_ + whole_pages, size_);
  offset_ += whole_pages;
}

}  // namespace tfreplay
