// Converts tensors to and from TensorFlow's TensorProto.
#pragma once

#include <optional>

#include "core/limits.h"
#include "tfreplay/tensor.h"

namespace tfreplay {
namespace tf {
class TensorProto;
class TensorShapeProto;
}  // namespace tf

// Moves the content out of `proto`. Throws Error if the values do not fit the shape.
Tensor TakeTensor(tf::TensorProto& proto);

// Does TakeTensor for all tensors of one file. A TensorProto's last value repeats to fill its
// shape, so a few bytes can stand for a huge tensor. All such filling together may take `room`
// bytes; past that, this throws Error.
class TensorTaker {
 public:
  explicit TensorTaker(uint64_t room = MostUnpackedBytes(0)) : room_(room) {}
  Tensor operator()(tf::TensorProto& proto);

 private:
  uint64_t room_;
};

// A graph's constant often has one value for a large tensor. TensorFlow would fill it too, so the
// limit is higher.
inline Tensor TakeConstant(tf::TensorProto& proto) { return TensorTaker(MostBytesAtOnce())(proto); }

void FillProto(const Tensor& tensor, tf::TensorProto& proto);

// Nothing for an unknown rank.
std::optional<Shape> ShapeOf(const tf::TensorShapeProto& proto);

}  // namespace tfreplay
