// Writes a long file with O_DIRECT. Filling the page cache can take more processor time than all
// the rest of recording, and evicts the recorded program's own data.
#pragma once

#include <string>

#include <string_view>
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/file.h"
#include "tfreplay/tensor.h"

namespace tfreplay {

// Buffers what is appended, and writes long stretches straight to the disk. It falls back on the
// page cache while the disk is slow, or if the file system refuses O_DIRECT. The destructor does
// not flush. Not thread-safe.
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
  size_t written_ = 0;  // This many of the buffer's first bytes are in the file already.
  // When the time spent waiting for the disk will have been made up for.
  Clock::time_point rested_;
};

}  // namespace tfreplay
