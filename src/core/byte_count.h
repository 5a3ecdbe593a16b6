// The size of some tensors' values, all together.
#pragma once

#include <cstdint>
#include <span>

#include "tfreplay/tensor.h"

namespace tfreplay {

inline uint64_t ByteCount(std::span<const Tensor> tensors) {
  uint64_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.bytes().size();
  return bytes;
}

}  // namespace tfreplay
