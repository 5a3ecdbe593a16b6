// Gives the name, size and class of each TensorFlow data type.
#pragma once

#include <span>
#include <string_view>

#include "tfreplay/tensor.h"

namespace tfreplay {

enum class DTypeClass { kOpaque, kText, kBool, kSigned, kUnsigned, kFloat, kComplex };

struct DTypeTraits {
  std::string_view name;
  size_t size;
  DTypeClass kind;
};

// An unknown type is opaque, and has no name.
const DTypeTraits& TraitsOf(DType dtype);

inline bool IsFloating(DType dtype) {
  const DTypeClass kind = TraitsOf(dtype).kind;
  return kind == DTypeClass::kFloat || kind == DTypeClass::kComplex;
}

}  // namespace tfreplay
