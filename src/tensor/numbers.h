// Reads the numbers of a tensor as doubles, quickly enough for a pass over a large one.
#pragma once

#include <cstring>

#include "tensor/elements.h"

namespace tfreplay {

// A complex element is two numbers. The tensor must be numeric, and have a value.
class Numbers {
 public:
  explicit Numbers(const Tensor& tensor)
      : tensor_(IsNative(tensor.dtype()) ? tensor : Cast(tensor, DType::kFloat64)),
        is_double_(PartSize(tensor_.dtype()) == sizeof(double)),
        size_(tensor.element_count() * PartsPerElement(tensor.dtype())) {}

  [[nodiscard]] int64_t size() const { return size_; }
  double operator[](int64_t index) const {
    return is_double_ ? At<double>(index) : At<float>(index);
  }

 private:
  static bool IsNative(DType dtype) {
    return dtype == DType::kFloat32 || dtype == DType::kFloat64 || PartsPerElement(dtype) == 2;
  }

  template <typename Float>
  [[nodiscard]] Float At(int64_t index) const {
    Float number;
    std::memcpy(&number, tensor_.bytes().data() + index * sizeof(Float), sizeof(Float));
    return number;
  }

  Tensor tensor_;
  bool is_double_;
  int64_t size_;
};

}  // namespace tfreplay
