#include "ipc/ring.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <thread>
#include <tuple>
#include <utility>

#include "base/clock.h"
#include "core/assertion.h"

namespace tfreplay::ipc {

namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kPrefetchedBytes = 512;
constexpr Seconds kStallLimit{10};
constexpr uint32_t kFirstFrame = 1;
constexpr uint32_t kLastFrame = 2;
constexpr uint32_t kPadding = 4;

struct Frame {
  uint32_t payload_size;
  uint32_t flags;
  int64_t time_ns;
  uint64_t lost_before;
};

size_t HeaderSize() {
  static const auto page_size = static_cast<size_t>(getpagesize());
  return page_size;
}

}  // namespace

Descriptor RingMemory::Create(const char* name, size_t capacity) {
  // The limit on file sizes applies to shared memory too.
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  while (capacity > HeaderSize() && HeaderSize() + capacity > limit.rlim_cur) capacity /= 2;

  Descriptor memory(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!memory || ftruncate(memory.get(), static_cast<off_t>(HeaderSize() + capacity)) != 0) {
    ThrowSystemError("cannot make shared memory");
  }
  fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
  return memory;
}

RingMemory::RingMemory(int descriptor) {
  struct stat info {};
  if (fstat(descriptor, &info) != 0) ThrowSystemError("cannot map shared memory");
  capacity_ = info.st_size - HeaderSize();
  const size_t total = HeaderSize() + 2 * capacity_;
  void* base = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) ThrowSystemError("cannot map shared memory");
  base_ = static_cast<char*>(base);
  const auto map = [&](char* address, size_t size, size_t offset) {
    return mmap(address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor,
                static_cast<off_t>(offset)) != MAP_FAILED;
  };
  if (!map(base_, HeaderSize() + capacity_, 0) ||
      !map(base_ + HeaderSize() + capacity_, capacity_, HeaderSize())) {
    munmap(base_, total);
    ThrowSystemError("cannot map shared memory");
  }
  madvise(base_, total, MADV_DONTFORK);
  madvise(base_, total, MADV_DONTDUMP);
}

RingMemory::~RingMemory() { munmap(base_, HeaderSize() + 2 * capacity_); }

void RingMemory::Unshare() {
  munmap(base_ + HeaderSize(), 2 * std::exchange(capacity_, 0));
  // If this fails, the header stays shared, which only costs its memory.
  std::ignore = mmap(base_, HeaderSize(), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

char* RingMemory::At(uint64_t position) const {
  return base_ + HeaderSize() + (position & (capacity_ - 1));
}

RingWriter::RingWriter(int descriptor, std::function<bool()> keep_waiting)
    : memory_(descriptor), keep_waiting_(std::move(keep_waiting)) {
  // Faulting the pages in later would take longer than the copies for which they were asked.
  constexpr int kPopulateForWriting = 23;  // MADV_POPULATE_WRITE, which older headers lack.
  if (memory_.capacity() > CaptureOptions{}.buffer_bytes)
    madvise(memory_.At(0), memory_.capacity(), kPopulateForWriting);
}

void RingWriter::CountLost() { ++memory_.header().lost; }

uint64_t RingWriter::room() const {
  const uint64_t consumed = memory_.header().consumed;
  return memory_.capacity() -
         std::min<uint64_t>(memory_.header().published - consumed, memory_.capacity());
}

void RingWriter::Leave() {
  control().has_left = true;
  memory_.Unshare();
}

// While the reader keeps up, only the start of the ring is used. The rest then takes no memory, and
// the part in use stays in the cache.
void RingWriter::WrapEarly() {
  // The skipped part counts as used until the reader has passed it. A sample would then lose calls,
  // and a buffer that the user has enlarged would not hold what it is for.
  if (control().options.samples() || memory_.capacity() > CaptureOptions{}.buffer_bytes) return;
  constexpr size_t kLeastInUse = size_t{4} << 20;
  const size_t in_use = std::max(kLeastInUse, 8 * largest_payload_);
  const size_t offset = frame_start_ & (memory_.capacity() - 1);
  if (offset < in_use || offset > memory_.capacity() / 2) return;
  if (frame_start_ - memory_.header().consumed.load(std::memory_order_acquire) > in_use / 4) return;
  payload_size_ = memory_.capacity() - offset - sizeof(Frame);
  PublishFrame(kPadding);
}

void RingWriter::StartMessage() {
  WrapEarly();
  payload_size_ = 0;
  flags_ = kFirstFrame;
  dropping_ = false;
}

void RingWriter::Put(std::string_view bytes) {
  const size_t largest_payload = memory_.capacity() / 2 - sizeof(Frame);
  sent_bytes_ += bytes.size();
  while (!bytes.empty() && !dropping_) {
    if (payload_size_ == largest_payload) PublishFrame(flags_);
    const size_t count = std::min(bytes.size(), largest_payload - payload_size_);
    dropping_ = !WaitForRoom(payload_size_ + count);
    if (dropping_) return;
    std::memcpy(memory_.At(frame_start_) + sizeof(Frame) + payload_size_, bytes.data(), count);
    payload_size_ += count;
    bytes.remove_prefix(count);
  }
}

void RingWriter::FinishMessage() {
  if (dropping_) {
    CountLost();
  } else {
    PublishFrame(flags_ | kLastFrame);
  }
}

void RingWriter::PublishFrame(uint32_t flags) {
  RingHeader& header = memory_.header();
  const Frame frame{static_cast<uint32_t>(payload_size_), flags, MonotonicNs(), header.lost};
  std::memcpy(memory_.At(frame_start_), &frame, sizeof(frame));
  frame_start_ += sizeof(frame) + payload_size_;
  // The reader's core used these cache lines last. Prefetching lets them move while the program
  // works.
  for (size_t ahead = 0; ahead < kPrefetchedBytes; ahead += kCacheLine)
    __builtin_prefetch(memory_.At(frame_start_) + kCacheLine + ahead, 1);
  if (flags != kPadding) largest_payload_ = std::max(largest_payload_, payload_size_);
  header.published.store(frame_start_, std::memory_order_release);
  payload_size_ = 0;
  flags_ = 0;
}

bool RingWriter::WaitForRoom(size_t payload_size) {
  const uint64_t end = frame_start_ + sizeof(Frame) + payload_size;
  const auto consumed = [&] { return memory_.header().consumed.load(std::memory_order_acquire); };
  if (end - consumed() <= memory_.capacity()) return true;
  // A reader that stalled costs the program one wait, not one for each call.
  if (stalled_at_ == consumed()) return false;

  constexpr Seconds kAskEvery{0.1};
  const auto deadline = After(kStallLimit);
  auto next_question = After(kAskEvery);
  while (end - consumed() > memory_.capacity()) {
    if (const auto now = Clock::now(); now >= next_question) {
      if (now >= deadline || !keep_waiting_()) {
        stalled_at_ = consumed();
        return false;
      }
      next_question = After(kAskEvery);
    }
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return true;
}

std::optional<RingReader::Message> RingReader::Peek() {
  while (!front_) {
    if (position_ == published_)
      published_ = memory_.header().published.load(std::memory_order_acquire);
    const uint64_t available = published_ - position_;
    if (available == 0) break;
    Frame frame{};
    std::memcpy(&frame, memory_.At(position_), sizeof(frame));
    if (available > memory_.capacity() || sizeof(frame) + frame.payload_size > available) {
      throw Error("the program overwrote the memory that it shares with the recorder");
    }
    std::string_view bytes(memory_.At(position_) + sizeof(frame), frame.payload_size);
    position_ += sizeof(frame) + frame.payload_size;
    if (frame.flags == kPadding) {
      Release();
    } else if (frame.flags != (kFirstFrame | kLastFrame)) {
      if ((frame.flags & kFirstFrame) != 0) assembled_.clear();
      bytes = assembled_.append(bytes);
      Release();
    }
    if ((frame.flags & kLastFrame) != 0) front_ = Message{bytes, frame.time_ns, frame.lost_before};
  }
  return front_;
}

void RingReader::Pop() {
  TFREPLAY_ASSERT(front_.has_value());
  front_.reset();
  std::string().swap(assembled_);
  if (position_ == published_ || position_ - released_ >= memory_.capacity() / 1024) Release();
}

void RingReader::Release() {
  released_ = position_;
  memory_.header().consumed.store(position_, std::memory_order_release);
}

uint64_t RingReader::lost() const { return memory_.header().lost; }

}  // namespace tfreplay::ipc
