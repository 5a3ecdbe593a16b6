#pragma once

#include <set>
#include <string>

#include "base/file.h"
#include "tfreplay/tensor.h"

namespace tfreplay {

// Writes tensors into a folder, one .npy each, under names that cannot leave it.
class NpyFolder {
 public:
  NpyFolder(fs::path folder, Overwrite overwrite)
      : folder_(std::move(folder)), overwrite_(overwrite) {}

  // The file for a tensor: "/" becomes "_", ":0" is dropped, and a clash gets a suffix.
  // Throws Error if it exists and may not be replaced.
  fs::path Reserve(std::string_view tensor_name);
  // Returns false for a tensor that has no values to write.
  [[nodiscard]] bool Write(const fs::path& reserved, const Tensor& tensor) const;

 private:
  fs::path folder_;
  Overwrite overwrite_;
  std::set<std::string> taken_;
};

}  // namespace tfreplay
