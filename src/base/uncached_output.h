// Writes a long file with O_DIRECT, on a thread of its own. Filling the page cache can take more
// processor time than all the rest of recording, and evicts the recorded program's own data.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/file.h"
#include "tfreplay/tensor.h"

namespace tfreplay {

// Append and Flush wait only while kMostQueued bytes are queued, and throw the Error of an earlier
// write. The page cache is used while the disk is slow, or if the file system refuses O_DIRECT. The
// destructor waits for what was flushed. Only one thread may use the object.
class UncachedOutput : public OutputFile {
 public:
  static constexpr size_t kMostQueued = size_t{192} << 20;

  // `file` must be a regular one, and empty.
  UncachedOutput(Descriptor file, std::string name);
  ~UncachedOutput() override;

  void Append(std::string_view bytes) override;
  void Flush() override;
  void AwaitFlushed() override;

 private:
  struct Part {
    uint64_t offset = 0;
    Bytes bytes;
  };

  void Queue(Part part);
  // These run on the thread.
  void WriteQueued();
  void Write(const Part& part, bool next_repeats_tail);
  size_t WriteDirectly(const Part& part);

  const Descriptor file_;
  const std::string name_;
  char* buffer_ = nullptr;
  Bytes storage_;
  uint64_t offset_ = 0;  // Of the buffer in the file, at the start of a page.
  size_t size_ = 0;
  size_t flushed_ = 0;  // This many of the buffer's first bytes have been queued already.

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Part> queue_;  // The part that is being written stays at the front.
  size_t queued_bytes_ = 0;
  std::exception_ptr failure_;
  bool is_closing_ = false;

  Clock::time_point rested_;  // Until then the disk counts as slow. Only the thread uses it.
  std::thread thread_;
};

}  // namespace tfreplay
