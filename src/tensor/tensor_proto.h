// Tensors to and from TensorFlow's TensorProto.
#pragma once

#include <optional>

#include "tfreplay/tensor.h"

namespace tfreplay {
namespace tf {
class TensorProto;
class TensorShapeProto;
}  // namespace tf

// Takes the content out of `proto`. Throws Error if the values do not fit the shape.
Tensor TakeTensor(tf::TensorProto& proto);

void FillProto(const Tensor& tensor, tf::TensorProto& proto);

// Nothing for an unknown rank.
std::optional<Shape> ShapeOf(const tf::TensorShapeProto& proto);

}  // namespace tfreplay
