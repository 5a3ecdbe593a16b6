// Tensors to and from TensorFlow's TensorProto.
#pragma once

#include <optional>

#include "core/limits.h"
#include "tfreplay/tensor.h"

namespace tfreplay {
namespace tf {
class TensorProto;
class TensorShapeProto;
}  // namespace tf

// Takes the content out of `proto`. Throws Error if the values do not fit the shape.
Tensor TakeTensor(tf::TensorProto& proto);

// The same for the tensors of one file. A short list of values stands for a tensor of any size,
// so all of them together are held to a limit.
class TensorTaker {
 public:
  explicit TensorTaker(uint64_t room = MostUnpackedBytes(0)) : room_(room) {}
  Tensor operator()(tf::TensorProto& proto);

 private:
  uint64_t room_;
};

// A graph's constant is often one value for a large tensor, which TensorFlow would fill too.
inline Tensor TakeConstant(tf::TensorProto& proto) { return TensorTaker(MostBytesAtOnce())(proto); }

void FillProto(const Tensor& tensor, tf::TensorProto& proto);

// Nothing for an unknown rank.
std::optional<Shape> ShapeOf(const tf::TensorShapeProto& proto);

}  // namespace tfreplay
