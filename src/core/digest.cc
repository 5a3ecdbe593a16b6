#include "core/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

namespace tfreplay {

void Digest::Add(std::string_view bytes) {
  hash_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash_);
}

void Digest::Add(const Tensor& tensor) {
  const auto& shape = tensor.shape();
  Add({reinterpret_cast<const char*>(shape.data()), shape.size() * sizeof(int64_t)});
  if (!IsHandle(tensor.dtype())) Add(tensor.bytes());
}

bool IsLargeDatasetInput(const Tensor& input) { return input.bytes().size() > (size_t{16} << 20); }

std::string DigestOfLargeInputs(const std::vector<Tensor>& inputs) {
  if (std::ranges::none_of(inputs, IsLargeDatasetInput)) return "";
  Digest digest;
  for (const Tensor& input : inputs) {
    if (IsLargeDatasetInput(input)) digest.Add(input);
  }
  return digest.text();
}

std::string AbridgeCheckpoint(std::vector<Tensor>& tensors) {
  size_t room = size_t{64} << 10;  // docs/recording.md states this number.
  Digest digest;
  bool is_whole = true;
  for (Tensor& tensor : tensors) {
    if (tensor.bytes().size() <= room) {
      room -= tensor.bytes().size();
      continue;
    }
    digest.Add(tensor);
    tensor = Tensor::Opaque(tensor.dtype(), tensor.shape());
    is_whole = false;
  }
  return is_whole ? "" : digest.text();
}

}  // namespace tfreplay
