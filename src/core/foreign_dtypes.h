// Translates the numbers that ONNX and LiteRT give to data types. A type that TensorFlow lacks, or
// packs in another way, is kInvalid.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "tfreplay/tensor.h"

namespace tfreplay {

// Each table has the type with number i at place i.
using DTypeTable = std::span<const DType>;

inline constexpr std::array kOnnxDTypes = {
    DType::kInvalid,    DType::kFloat32, DType::kUint8,  DType::kInt8,   DType::kUint16,
    DType::kInt16,      DType::kInt32,   DType::kInt64,  DType::kString, DType::kBool,
    DType::kFloat16,    DType::kFloat64, DType::kUint32, DType::kUint64, DType::kComplex64,
    DType::kComplex128, DType::kBfloat16};

// As in a .tflite file.
inline constexpr std::array kLiteFileDTypes = {
    DType::kFloat32, DType::kFloat16,    DType::kInt32,   DType::kUint8,     DType::kInt64,
    DType::kString,  DType::kBool,       DType::kInt16,   DType::kComplex64, DType::kInt8,
    DType::kFloat64, DType::kComplex128, DType::kUint64,  DType::kResource,  DType::kVariant,
    DType::kUint32,  DType::kUint16,     DType::kInvalid, DType::kBfloat16};

// As in LiteRT's C API.
inline constexpr std::array kLiteApiDTypes = {
    DType::kInvalid, DType::kFloat32, DType::kInt32,      DType::kUint8,     DType::kInt64,
    DType::kString,  DType::kBool,    DType::kInt16,      DType::kComplex64, DType::kInt8,
    DType::kFloat16, DType::kFloat64, DType::kComplex128, DType::kUint64,    DType::kResource,
    DType::kVariant, DType::kUint32,  DType::kUint16,     DType::kInvalid,   DType::kBfloat16};

constexpr DType DTypeAt(DTypeTable table, int64_t number) {
  return number >= 0 && number < std::ssize(table) ? table[number] : DType::kInvalid;
}

// One past the table if it lacks the type, which every runtime refuses.
constexpr int NumberIn(DTypeTable table, DType dtype) {
  return static_cast<int>(std::ranges::find(table, dtype) - table.begin());
}

}  // namespace tfreplay
