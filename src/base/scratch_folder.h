#pragma once

#include <optional>

#include "base/descriptor.h"
#include "base/process.h"

namespace tfreplay {

// A private temporary folder. A small process of its own removes it, so it goes even if we are
// killed.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }
  // The folder stays until every copy of this descriptor is closed.
  [[nodiscard]] int lease() const { return lease_.get(); }

 private:
  fs::path path_;
  Descriptor lease_;
  std::optional<ChildProcess> sweeper_;
};

}  // namespace tfreplay
