#pragma once

#include <string>

#include <string_view>
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/file.h"
#include "tfreplay/tensor.h"

namespace tfreplay {

// Gathers what is appended, and writes long stretches straight to the disk. Filling the page cache
// can take more processor time than all the rest of recording, and pushes the program's own data
// out of it. Whatever the disk is too slow for, or the file system refuses, goes through the cache.
class UncachedOutput : public OutputFile {
 public:
  // `file` must be a regular one, and empty.
  UncachedOutput(Descriptor file, std::string name);

  void Append(std::string_view bytes) override;
  void Flush() override;

 private:
  // Returns how many of the buffer's first bytes it wrote.
  size_t WriteDirectly();

  Descriptor file_;
  std::string name_;
  char* buffer_ = nullptr;
  Bytes storage_;
  uint64_t offset_ = 0;  // Of the buffer in the file, at the start of a page.
  size_t size_ = 0;
  size_t written_ = 0;  // The buffer starts with a part of a page that is in the file already.
  Clock::time_point rested_;
};

}  // namespace tfreplay
