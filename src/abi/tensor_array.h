// Converts tensors to and from the C API's TF_Tensor.
#pragma once

#include <vector>

#include "abi/c_api.h"
#include "abi/layout.h"

namespace tfreplay::abi {

// Owns the array of TF_Tensors that a C API call takes or fills. `api` and `layout` must outlive
// it.
class TensorArray {
 public:
  // Makes `count` null slots, for a call to fill with its outputs.
  TensorArray(const CApi& api, const Layout& layout, size_t count);
  // Converts feeds. Numbers are shared, not copied, and TensorFlow may keep them after the call.
  // Throws Error for a tensor that cannot be fed.
  TensorArray(const CApi& api, const Layout& layout, const std::vector<Tensor>& feeds);
  TensorArray(const TensorArray&) = delete;
  TensorArray& operator=(const TensorArray&) = delete;
  ~TensorArray();

  TfTensor** data() { return tensors_.data(); }
  [[nodiscard]] int size() const { return static_cast<int>(tensors_.size()); }

  // Moves the tensors out; every slot must be filled. Numbers are shared, not copied.
  std::vector<Tensor> Release();

 private:
  [[nodiscard]] TfTensor* Make(const Tensor& tensor) const;
  [[nodiscard]] Bytes EncodeStrings(const Tensor& tensor) const;
  Tensor Adopt(TfTensor* tensor) const;

  const CApi& api_;
  const Layout& layout_;
  std::vector<TfTensor*> tensors_;
};

}  // namespace tfreplay::abi
