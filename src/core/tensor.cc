#include "tfreplay/tensor.h"

#include "core/limits.h"
#include "core/varint.h"
#include "tfreplay/status.h"

namespace tfreplay {
namespace {

// Returns the elements' bytes, or nothing if the lengths before them do not add up.
std::optional<std::string_view> SkipLengths(std::string_view bytes, int64_t count) {
  uint64_t total = 0;
  for (int64_t i = 0; i < count; ++i) {
    const auto length = TakeVarint(bytes);
    if (!length || __builtin_add_overflow(total, *length, &total)) return std::nullopt;
  }
  if (total != bytes.size()) return std::nullopt;
  return bytes;
}

}  // namespace

int64_t ElementCount(const Shape& shape) {
  if (shape.size() > kMostDimensions)
    throw Error("no tensor can have " + std::to_string(shape.size()) + " dimensions");
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count)) count = -1;
    if (count < 0) break;
  }
  if (count < 0 || count > kMostElements) {
    throw Error("no tensor can have the shape " + ShapeText(shape));
  }
  return count;
}

std::string ShapeText(const Shape& shape) {
  std::string text = "[";
  for (const int64_t size : shape) {
    if (text.size() > 1) text += ',';
    text += size < 0 ? "?" : std::to_string(size);
  }
  return text + "]";
}

std::string TypeText(const Tensor& tensor) {
  return DTypeName(tensor.dtype()) + ShapeText(tensor.shape());
}

Tensor::Tensor(DType dtype, Shape shape, Bytes bytes)
    : dtype_(dtype), shape_(std::move(shape)), bytes_(std::move(bytes)), has_value_(true) {
  const int64_t count = element_count();
  const size_t width = DTypeSize(dtype_);
  const bool fits = holds_strings()
                        ? SkipLengths(bytes_.view, count).has_value()
                        : width * count == bytes_.view.size() && (width > 0 || count == 0);
  if (!fits && dtype_ != DType::kVariant) {
    throw Error(std::to_string(bytes_.view.size()) + " bytes do not make a " + TypeText(*this));
  }
}

Tensor Tensor::Opaque(DType dtype, Shape shape) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.shape_ = std::move(shape);
  tensor.has_value_ = tensor.element_count() == 0;  // An empty tensor hides nothing.
  return tensor;
}

Tensor Tensor::FromStrings(Shape shape, std::span<const std::string_view> elements, DType dtype) {
  std::string bytes;
  size_t total = 0;
  for (const std::string_view element : elements) {
    AppendVarint(bytes, element.size());
    total += element.size();
  }
  bytes.reserve(bytes.size() + total);
  for (const std::string_view element : elements) bytes += element;
  return {dtype, std::move(shape), Bytes::Own(std::move(bytes))};
}

std::vector<std::string_view> Tensor::Strings() const {
  if (!holds_strings() || !has_value_) return {};
  std::vector<std::string_view> elements(element_count());
  std::string_view lengths = bytes();
  std::string_view rest = SkipLengths(lengths, element_count()).value_or("");
  for (std::string_view& element : elements) {
    element = rest.substr(0, TakeVarint(lengths).value_or(0));
    rest.remove_prefix(element.size());
  }
  return elements;
}

}  // namespace tfreplay
