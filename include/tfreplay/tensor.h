// A Tensor is an immutable array in host memory. Copies are cheap, since they share their bytes.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tfreplay {

// TensorFlow's data types, with its numbers.
enum class DType : int32_t {
  kInvalid = 0,
  kFloat32 = 1,
  kFloat64 = 2,
  kInt32 = 3,
  kUint8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kString = 7,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kQint8 = 11,
  kQuint8 = 12,
  kQint32 = 13,
  kBfloat16 = 14,
  kQint16 = 15,
  kQuint16 = 16,
  kUint16 = 17,
  kComplex128 = 18,
  kFloat16 = 19,
  kResource = 20,
  kVariant = 21,
  kUint32 = 22,
  kUint64 = 23,
  kFloat8E5m2 = 24,
  kFloat8E4m3fn = 25,
  kFloat8E4m3fnuz = 26,
  kFloat8E4m3b11fnuz = 27,
  kFloat8E5m2fnuz = 28,
  kInt4 = 29,
  kUint4 = 30,
  kInt2 = 31,
  kUint2 = 32,
  kFloat4E2m1fn = 33,
};

// "float32", "string", and so on, as TensorFlow's Python API spells them.
std::string DTypeName(DType dtype);
// Bytes per element; 0 for strings, resources, variants and unknown types.
size_t DTypeSize(DType dtype);

// Resources and variants stand for something inside TensorFlow.
constexpr bool IsHandle(DType dtype) {
  return dtype == DType::kResource || dtype == DType::kVariant;
}

using Shape = std::vector<int64_t>;

// Throws Error for a negative dimension or an absurd size.
int64_t ElementCount(const Shape& shape);
// "[2,3]", with "?" for an unknown dimension.
std::string ShapeText(const Shape& shape);

// Read-only bytes, and the owner that keeps them alive. If `owner` is null the bytes are borrowed,
// and last only as long as the function that lent them says.
struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;

  static Bytes Own(std::string text);
  // Uninitialised storage, aligned so that TensorFlow takes it without a copy.
  static Bytes Allocate(size_t size, char** writable);
};

class Tensor {
 public:
  Tensor() = default;
  // Numbers are little-endian, in row-major order. Strings, and resources (as serialised
  // ResourceHandleProtos), are each element's length as a varint, then all elements' bytes.
  // A variant is in TensorFlow's own encoding. Throws Error if the bytes do not fit the shape.
  Tensor(DType dtype, Shape shape, Bytes bytes);

  // An opaque tensor has a dtype and a shape, but no value. It stands for a variant, a tensor in
  // GPU memory, or a value that was left unread.
  static Tensor Opaque(DType dtype, Shape shape);
  static Tensor FromStrings(Shape shape, std::span<const std::string_view> elements,
                            DType dtype = DType::kString);
  static Tensor FromString(std::string_view element) { return FromStrings({}, {&element, 1}); }

  template <typename T>
  static Tensor FromValues(DType dtype, Shape shape, const std::vector<T>& values) {
    const auto* first = reinterpret_cast<const char*>(values.data());
    return {dtype, std::move(shape), Bytes::Own({first, first + values.size() * sizeof(T)})};
  }

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] int64_t element_count() const { return ElementCount(shape_); }
  [[nodiscard]] bool has_value() const { return has_value_; }
  [[nodiscard]] std::string_view bytes() const { return bytes_.view; }
  [[nodiscard]] const Bytes& storage() const { return bytes_; }
  [[nodiscard]] bool holds_strings() const {
    return dtype_ == DType::kString || dtype_ == DType::kResource;
  }

  // The elements of a string or resource tensor. They live as long as the tensor's bytes.
  [[nodiscard]] std::vector<std::string_view> Strings() const;

  // A copy of the elements. T must have the dtype's size.
  template <typename T>
  [[nodiscard]] std::vector<T> Values() const {
    std::vector<T> values(bytes().size() / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), bytes().data(), values.size() * sizeof(T));
    return values;
  }

 private:
  DType dtype_ = DType::kInvalid;
  Shape shape_;
  Bytes bytes_;
  bool has_value_ = false;
};

// "float32[2,3]".
std::string TypeText(const Tensor& tensor);

}  // namespace tfreplay
