// Tensors to and from the C API.
#pragma once

#include <vector>

#include "abi/c_api.h"
#include "abi/layout.h"

namespace tfreplay::abi {

// The array of TF_Tensors that a call takes or fills. Owns them.
class TensorArray {
 public:
  // Room for outputs.
  TensorArray(const CApi& api, const Layout& layout, size_t count);
  // Feeds. Numbers are shared, not copied. Throws Error for a tensor that cannot be fed.
  TensorArray(const CApi& api, const Layout& layout, const std::vector<Tensor>& feeds);
  TensorArray(const TensorArray&) = delete;
  TensorArray& operator=(const TensorArray&) = delete;
  ~TensorArray();

  TfTensor** data() { return tensors_.data(); }
  [[nodiscard]] int size() const { return static_cast<int>(tensors_.size()); }

  // Empties the array. Numbers are shared, not copied.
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
