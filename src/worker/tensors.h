// Tensors to and from the C API.
#pragma once

#include <vector>

#include "abi/c_api.h"
#include "abi/layout.h"

namespace tfreplay::worker {

// The array of TF_Tensors that a call takes or fills. Owns them.
class TensorArray {
 public:
  // Room for outputs.
  TensorArray(const abi::CApi& api, const abi::Layout& layout, size_t count);
  // Feeds. Numbers are shared, not copied. Throws Error for a tensor that cannot be fed.
  TensorArray(const abi::CApi& api, const abi::Layout& layout, const std::vector<Tensor>& feeds);
  TensorArray(const TensorArray&) = delete;
  TensorArray& operator=(const TensorArray&) = delete;
  ~TensorArray();

  abi::TfTensor** data() { return tensors_.data(); }
  [[nodiscard]] int size() const { return static_cast<int>(tensors_.size()); }

  // Empties the array. Numbers are shared, not copied.
  std::vector<Tensor> Release();

 private:
  [[nodiscard]] abi::TfTensor* Make(const Tensor& tensor) const;
  [[nodiscard]] Bytes EncodeStrings(const Tensor& tensor) const;
  Tensor Adopt(abi::TfTensor* tensor) const;

  const abi::CApi& api_;
  const abi::Layout& layout_;
  std::vector<abi::TfTensor*> tensors_;
};

}  // namespace tfreplay::worker
