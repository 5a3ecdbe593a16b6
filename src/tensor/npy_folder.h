// Writes tensors into a folder, one .npy file each.
#pragma once

#include <set>
#include <string>

#include "base/file.h"
#include "tfreplay/tensor.h"

namespace tfreplay {

// Tensor names come from a graph, so they are turned into file names that cannot leave the folder.
// Reserve is separate from Write, so that a caller can learn of a refusal to overwrite before it
// computes the tensors.
class NpyFolder {
 public:
  NpyFolder(fs::path folder, Overwrite overwrite)
      : folder_(std::move(folder)), overwrite_(overwrite) {}

  // Chooses a tensor's file: "/" becomes "_", ":0" is dropped, and a name that is taken gets a
  // suffix. Throws Error if the file exists and may not be replaced.
  fs::path Reserve(std::string_view tensor_name);
  // Returns false for a tensor that has no values to write.
  [[nodiscard]] bool Write(const fs::path& reserved, const Tensor& tensor) const;

 private:
  fs::path folder_;
  Overwrite overwrite_;
  std::set<std::string> taken_;
};

}  // namespace tfreplay
