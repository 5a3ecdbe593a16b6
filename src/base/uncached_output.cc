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

}  // namespace

// A buffer of this size is a mapping of its own, and so starts at a page, as O_DIRECT requires.
UncachedOutput::UncachedOutput(Descriptor file, std::string name)
    : file_(std::move(file)),
      name_(std::move(name)),
      storage_(Bytes::Allocate(kCapacity, &buffer_)),
      thread_([this] { WriteQueued(); }) {}

UncachedOutput::~UncachedOutput() {
  std::unique_lock lock(mutex_);
  is_closing_ = true;
  lock.unlock();
  changed_.notify_all();
  thread_.join();
}

void UncachedOutput::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t count = bytes.copy(buffer_ + size_, kCapacity - size_);
    size_ += count;
    bytes.remove_prefix(count);
    if (size_ == kCapacity) Flush();
  }
}

void UncachedOutput::Flush() {
  TFREPLAY_ASSERT(flushed_ <= size_ && offset_ % kPage == 0);
  if (flushed_ == size_) return;
  if (size_ < kShortestDirect) {
    Queue({offset_ + flushed_, Bytes::Own({buffer_ + flushed_, size_ - flushed_})});
    flushed_ = size_;
    return;
  }
  const Part whole{offset_, {{buffer_, size_}, storage_.owner}};
  Queue(whole);
  storage_ = Bytes::Allocate(kCapacity, &buffer_);
  const size_t whole_pages = size_ - size_ % kPage;
  size_ = flushed_ = whole.bytes.view.copy(buffer_, kPage, whole_pages);
  offset_ += whole_pages;
}

void UncachedOutput::AwaitFlushed() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return failure_ || queue_.empty(); });
  if (failure_) std::rethrow_exception(failure_);
}

void UncachedOutput::Queue(Part part) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return failure_ || queued_bytes_ < kMostQueued; });
  if (failure_) std::rethrow_exception(failure_);
  queued_bytes_ += part.bytes.view.size() < kShortestDirect ? part.bytes.view.size() : kCapacity;
  queue_.push_back(std::move(part));
  lock.unlock();
  changed_.notify_all();
}

void UncachedOutput::WriteQueued() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [&] { return is_closing_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const Part& part = queue_.front();
    const size_t size = part.bytes.view.size();
    const bool next_repeats_tail = queue_.size() > 1 && queue_[1].offset < part.offset + size;
    lock.unlock();
    std::exception_ptr failure;
    try {
      Write(part, next_repeats_tail);
    } catch (const Error&) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    queued_bytes_ -= size < kShortestDirect ? size : kCapacity;
    queue_.pop_front();
    changed_.notify_all();
  }
}

// A tail in the page cache would have to reach the disk before the next direct write could begin.
void UncachedOutput::Write(const Part& part, bool next_repeats_tail) {
  std::string_view bytes = part.bytes.view;
  if (next_repeats_tail)
    bytes.remove_suffix(std::min((part.offset + bytes.size()) % kPage, bytes.size()));
  for (size_t written = WriteDirectly(part); written < bytes.size();) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pwrite(file_.get(), &bytes[written], bytes.size() - written,
                                  static_cast<off_t>(part.offset + written)));
    if (count <= 0) ThrowSystemError("cannot write " + name_);
    written += count;
  }
  // A network file system may report a full disk only at a close, so we close a copy.
  if (const int copy = fcntl(file_.get(), F_DUPFD_CLOEXEC, 0); copy >= 0 && close(copy) != 0)
    ThrowSystemError("cannot write " + name_);
}

// Returns how many of the part's first bytes it wrote.
size_t UncachedOutput::WriteDirectly(const Part& part) {
  constexpr std::chrono::milliseconds kLongestWrite{12};
  constexpr int kRest = 20;
  const std::string_view bytes = part.bytes.view;
  const auto start = Clock::now();
  if (bytes.size() < kShortestDirect || start < rested_ ||
      fcntl(file_.get(), F_SETFL, O_DIRECT) != 0)
    return 0;
  const ssize_t count = pwrite(file_.get(), bytes.data(), bytes.size() - bytes.size() % kPage,
                               static_cast<off_t>(part.offset));
  fcntl(file_.get(), F_SETFL, 0);
  // A slow or busy disk would fill the queue, and then stall the program.
  if (const auto took = Clock::now() - start; took > kLongestWrite) rested_ = start + kRest * took;
  return std::max<ssize_t>(count, 0);
}

}  // namespace tfreplay
