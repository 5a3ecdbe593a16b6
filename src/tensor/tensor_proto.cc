#include "tensor/tensor_proto.h"

#include "core/assertion.h"
#include "proto/graph.pb.h"
#include "tfreplay/status.h"

namespace tfreplay {
namespace {

// Takes the bytes that repeating the last value will need out of `room`, or throws Error.
void TakeRoomToFill(const Tensor& type, size_t given, size_t element_size, uint64_t& room) {
  const auto count = static_cast<size_t>(type.element_count());
  if (given >= count) return;  // TensorFlow passes over values that are too many.
  if (count - given > room / element_size) {
    throw Error(std::to_string(given) + " values stand for a " + TypeText(type) +
                ", which is more than a short list may; write the elements out");
  }
  room -= (count - given) * element_size;
}

// Each element takes the low bytes of `per_element` values. The last element repeats to the end.
template <typename Values>
Tensor FromList(const Tensor& type, const Values& values, uint64_t& room, size_t per_element = 1) {
  const size_t size = DTypeSize(type.dtype());
  const size_t stride = sizeof(*values.data()) * per_element;
  TFREPLAY_ASSERT(size > 0 && size <= stride);
  const size_t given = values.size() / per_element;
  TakeRoomToFill(type, given, size, room);
  const auto count = static_cast<size_t>(type.element_count());
  const auto* from = reinterpret_cast<const char*>(values.data());
  char* to = nullptr;
  Bytes bytes = Bytes::Allocate(count * size, &to);
  if (given == 0) {
    std::memset(to, 0, count * size);
  } else if (stride == size && given >= count) {
    std::memcpy(to, from, count * size);
  } else {
    for (size_t i = 0; i < count; ++i)
      std::memcpy(to + i * size, from + std::min(i, given - 1) * stride, size);
  }
  return {type.dtype(), type.shape(), std::move(bytes)};
}

Tensor FromStringList(const Tensor& type,
                      const google::protobuf::RepeatedPtrField<std::string>& values,
                      uint64_t& room) {
  std::vector<std::string_view> elements(values.begin(), values.end());
  const std::string_view last = elements.empty() ? "" : elements.back();
  TakeRoomToFill(type, elements.size(), sizeof(std::string_view) + last.size(), room);
  elements.resize(type.element_count(), last);
  return Tensor::FromStrings(type.shape(), elements, type.dtype());
}

}  // namespace

std::optional<Shape> ShapeOf(const tf::TensorShapeProto& proto) {
  if (proto.unknown_rank()) return std::nullopt;
  Shape shape;
  for (const auto& dim : proto.dim()) shape.push_back(dim.size());
  return shape;
}

Tensor TakeTensor(tf::TensorProto& proto) { return TensorTaker()(proto); }

Tensor TensorTaker::operator()(tf::TensorProto& proto) {
  using enum DType;
  Tensor type = Tensor::Opaque(static_cast<DType>(proto.dtype()),
                               ShapeOf(proto.tensor_shape()).value_or(Shape{}));
  if (DTypeSize(type.dtype()) == 0 && !type.holds_strings()) return type;
  if (!proto.tensor_content().empty()) {
    return {type.dtype(), type.shape(), Bytes::Own(std::move(*proto.mutable_tensor_content()))};
  }
  if (!proto.float8_val().empty() && DTypeSize(type.dtype()) == 1)
    return FromList(type, proto.float8_val(), room_);
  switch (type.dtype()) {
    case kString:
      return FromStringList(type, proto.string_val(), room_);
    case kResource:
      return FromStringList(type, proto.resource_handle_val(), room_);
    case kFloat32:
      return FromList(type, proto.float_val(), room_);
    case kFloat64:
      return FromList(type, proto.double_val(), room_);
    case kComplex64:
      return FromList(type, proto.scomplex_val(), room_, 2);
    case kComplex128:
      return FromList(type, proto.dcomplex_val(), room_, 2);
    case kInt64:
      return FromList(type, proto.int64_val(), room_);
    case kUint32:
      return FromList(type, proto.uint32_val(), room_);
    case kUint64:
      return FromList(type, proto.uint64_val(), room_);
    case kBool:
      return FromList(type, proto.bool_val(), room_);
    case kFloat16:
    case kBfloat16:
      return FromList(type, proto.half_val(), room_);
    default:
      return FromList(type, proto.int_val(), room_);
  }
}

void FillProto(const Tensor& tensor, tf::TensorProto& proto) {
  proto.set_dtype(static_cast<tf::DataType>(tensor.dtype()));
  tf::TensorShapeProto* shape = proto.mutable_tensor_shape();
  for (const int64_t size : tensor.shape()) shape->add_dim()->set_size(size);
  if (!tensor.holds_strings()) {
    proto.mutable_tensor_content()->assign(tensor.bytes());
    return;
  }
  auto* list = tensor.dtype() == DType::kString ? proto.mutable_string_val()
                                                : proto.mutable_resource_handle_val();
  for (const std::string_view element : tensor.Strings()) list->Add()->assign(element);
}

}  // namespace tfreplay
