#include "core/dtype.h"

#include <array>

namespace tfreplay {
namespace {

using enum DTypeClass;

// Indexed by DType. TensorFlow keeps types narrower than a byte one to a byte.
constexpr std::array<DTypeTraits, 34> kTraits = {{
    {"", 0, kOpaque},
    {"float32", 4, kFloat},
    {"float64", 8, kFloat},
    {"int32", 4, kSigned},
    {"uint8", 1, kUnsigned},
    {"int16", 2, kSigned},
    {"int8", 1, kSigned},
    {"string", 0, kText},
    {"complex64", 8, kComplex},
    {"int64", 8, kSigned},
    {"bool", 1, kBool},
    {"qint8", 1, kSigned},
    {"quint8", 1, kUnsigned},
    {"qint32", 4, kSigned},
    {"bfloat16", 2, kFloat},
    {"qint16", 2, kSigned},
    {"quint16", 2, kUnsigned},
    {"uint16", 2, kUnsigned},
    {"complex128", 16, kComplex},
    {"float16", 2, kFloat},
    {"resource", 0, kText},
    {"variant", 0, kOpaque},
    {"uint32", 4, kUnsigned},
    {"uint64", 8, kUnsigned},
    {"float8_e5m2", 1, kFloat},
    {"float8_e4m3fn", 1, kFloat},
    {"float8_e4m3fnuz", 1, kFloat},
    {"float8_e4m3b11fnuz", 1, kFloat},
    {"float8_e5m2fnuz", 1, kFloat},
    {"int4", 1, kSigned},
    {"uint4", 1, kUnsigned},
    {"int2", 1, kSigned},
    {"uint2", 1, kUnsigned},
    {"float4_e2m1fn", 1, kFloat},
}};

}  // namespace

const DTypeTraits& TraitsOf(DType dtype) {
  const auto index = static_cast<size_t>(dtype);
  return kTraits[index < kTraits.size() ? index : 0];
}

std::string DTypeName(DType dtype) {
  const std::string_view name = TraitsOf(dtype).name;
  return name.empty() ? "dtype" + std::to_string(static_cast<int>(dtype)) : std::string(name);
}

size_t DTypeSize(DType dtype) { return TraitsOf(dtype).size; }

}  // namespace tfreplay
