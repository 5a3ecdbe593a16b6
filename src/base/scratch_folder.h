// Makes a private temporary folder that is removed even if this process is killed.
#pragma once

#include <optional>

#include "base/descriptor.h"
#include "base/process.h"

namespace tfreplay {

// The destructor removes the folder. After a kill a small shell process does, once it sees the
// lease close. The constructor throws Error.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }
  // After a kill, the folder stays until every copy of this descriptor is closed. Pass it to a
  // child that uses the folder.
  [[nodiscard]] int lease() const { return lease_.get(); }

 private:
  fs::path path_;
  Descriptor lease_;
  std::optional<ChildProcess> sweeper_;
};

}  // namespace tfreplay
