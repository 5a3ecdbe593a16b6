#include "tensor/elements.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/dtype.h"
#include "core/small_float.h"
#include "tfreplay/status.h"

namespace tfreplay {
namespace {

int IntegerBits(DType dtype) {
  if (dtype == DType::kBool) return 1;
  if (dtype == DType::kInt2 || dtype == DType::kUint2) return 2;
  if (dtype == DType::kInt4 || dtype == DType::kUint4) return 4;
  return static_cast<int>(DTypeSize(dtype)) * 8;
}

uint64_t EncodeInteger(long double value, DType dtype) {
  const bool is_signed = TraitsOf(dtype).kind == DTypeClass::kSigned;
  const long double limit = std::ldexp(1.0L, IntegerBits(dtype) - (is_signed ? 1 : 0));
  if (!(value >= (is_signed ? -limit : 0) && value < limit) || value != std::trunc(value)) {
    throw Error(fmt::format("{} does not fit in {}", static_cast<double>(value), DTypeName(dtype)));
  }
  return is_signed ? static_cast<uint64_t>(static_cast<int64_t>(value))
                   : static_cast<uint64_t>(value);
}

uint64_t EncodePart(long double value, DType dtype) {
  if (!IsFloating(dtype)) return EncodeInteger(value, dtype);
  if (PartSize(dtype) == 8) return std::bit_cast<uint64_t>(static_cast<double>(value));
  if (PartSize(dtype) == 4) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return EncodeSmallFloat(dtype, static_cast<double>(value));
}

// The bytes may be unaligned.
template <typename From, typename To>
Tensor CastParts(const Tensor& tensor, DType dtype) {
  const size_t count = tensor.bytes().size() / sizeof(From);
  const char* from = tensor.bytes().data();
  char* to = nullptr;
  Bytes bytes = Bytes::Allocate(count * sizeof(To), &to);
  for (size_t i = 0; i < count; ++i) {
    From part;
    std::memcpy(&part, from + i * sizeof(From), sizeof(From));
    reinterpret_cast<To*>(to)[i] = static_cast<To>(part);
  }
  return {dtype, tensor.shape(), std::move(bytes)};
}

std::string StringText(std::string_view text) {
  constexpr size_t kMost = 60;
  return '"' + Printable(text.substr(0, kMost)) + (text.size() > kMost ? "...\"" : "\"");
}

}  // namespace

int PartsPerElement(DType dtype) { return TraitsOf(dtype).kind == DTypeClass::kComplex ? 2 : 1; }

long double PartAt(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  const size_t size = PartSize(dtype);
  uint64_t bits = 0;
  std::memcpy(&bits, tensor.bytes().data() + index * size, size);
  if (IsFloating(dtype)) {
    if (size == 8) return std::bit_cast<double>(bits);
    if (size == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
    return DecodeSmallFloat(dtype, static_cast<uint16_t>(bits));
  }
  if (dtype == DType::kBool) return bits != 0 ? 1 : 0;
  const int spare = 64 - IntegerBits(dtype);
  if (TraitsOf(dtype).kind == DTypeClass::kSigned)
    return static_cast<int64_t>(bits << spare) >> spare;
  return (bits << spare) >> spare;
}

std::string PartText(const Tensor& tensor, int64_t index) {
  const long double value = PartAt(tensor, index);
  switch (TraitsOf(tensor.dtype()).kind) {
    case DTypeClass::kBool:
      return value != 0 ? "true" : "false";
    case DTypeClass::kSigned:
      return std::to_string(static_cast<int64_t>(value));
    case DTypeClass::kUnsigned:
      return std::to_string(static_cast<uint64_t>(value));
    default:
      if (std::isnan(value)) return "nan";
      return PartSize(tensor.dtype()) == 8 ? fmt::format("{}", static_cast<double>(value))
                                           : fmt::format("{}", static_cast<float>(value));
  }
}

std::string ElementText(const Tensor& tensor, int64_t index) {
  if (tensor.holds_strings()) return StringText(tensor.Strings()[index]);
  if (DTypeSize(tensor.dtype()) == 0) return "(" + DTypeName(tensor.dtype()) + ")";
  if (PartsPerElement(tensor.dtype()) == 1) return PartText(tensor, index);
  const std::string imaginary = PartText(tensor, 2 * index + 1);
  return PartText(tensor, 2 * index) + (imaginary.starts_with('-') ? "" : "+") + imaginary + "j";
}

std::string Preview(const Tensor& tensor, int64_t most) {
  if (!tensor.has_value()) return "(no value)";
  if (tensor.shape().empty()) return ElementText(tensor, 0);
  std::vector<std::string> parts;
  for (int64_t i = 0; i < std::min(most, tensor.element_count()); ++i)
    parts.push_back(ElementText(tensor, i));
  if (tensor.element_count() > most) parts.emplace_back("...");
  return "[" + Join(parts, ", ") + "]";
}

std::vector<int64_t> Coordinates(const Shape& shape, int64_t index) {
  std::vector<int64_t> position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    position[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return position;
}

Tensor Cast(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  const int from_parts = PartsPerElement(tensor.dtype());
  const int to_parts = PartsPerElement(dtype);
  if (DTypeSize(tensor.dtype()) == 0 || DTypeSize(dtype) == 0 || from_parts > to_parts) {
    throw Error(
        fmt::format("{} cannot be converted to {}", DTypeName(tensor.dtype()), DTypeName(dtype)));
  }
  if (IsFloating(tensor.dtype()) && IsFloating(dtype) && from_parts == to_parts) {
    const size_t from = PartSize(tensor.dtype()), to = PartSize(dtype);
    if (from == sizeof(float) && to == sizeof(double))
      return CastParts<float, double>(tensor, dtype);
    if (from == sizeof(double) && to == sizeof(float))
      return CastParts<double, float>(tensor, dtype);
  }
  const int64_t count = tensor.element_count();
  std::string bytes(count * DTypeSize(dtype), '\0');
  for (int64_t i = 0; i < count; ++i) {
    for (int part = 0; part < from_parts; ++part) {
      const uint64_t bits = EncodePart(PartAt(tensor, i * from_parts + part), dtype);
      std::memcpy(&bytes[(i * to_parts + part) * PartSize(dtype)], &bits, PartSize(dtype));
    }
  }
  return {dtype, tensor.shape(), Bytes::Own(std::move(bytes))};
}

}  // namespace tfreplay
