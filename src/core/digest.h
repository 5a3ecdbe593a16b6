// A digest stands in a recording for tensors that are too many or too large to store. It can show
// that a replay has the same bits, but not how far apart two values are.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tfreplay/tensor.h"

namespace tfreplay {

// Depends on the order of what is added. Not thread-safe.
class Digest {
 public:
  void Add(std::string_view bytes);
  // A handle's bytes differ between processes, so they are left out.
  void Add(const Tensor& tensor);
  // It is stored as the `draws` of an OutsideValue whose op draws nothing.
  [[nodiscard]] std::string text() const { return std::to_string(hash_); }

 private:
  uint64_t hash_ = 0;
};

// Such an input of a dataset is nearly always a feed or a constant, which is recorded already.
bool IsLargeDatasetInput(const Tensor& input);
// Empty if none of them is large.
std::string DigestOfLargeInputs(const std::vector<Tensor>& inputs);

// Makes a checkpoint's tensors opaque, but for the few small ones that a recording has room for.
// Returns the digest of what was dropped, which is empty if nothing was.
std::string AbridgeCheckpoint(std::vector<Tensor>& tensors);

}  // namespace tfreplay
