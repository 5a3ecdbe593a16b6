// Looks into TensorFlow's objects where a word may or may not be a pointer.
#pragma once

#include <cstddef>
#include <string_view>

namespace tfreplay::abi {

// Each function here costs a system call for each word that it reads.
bool IsReadable(const void* byte) noexcept;

// The word at this offset in `object`, or null if that memory cannot be read.
const void* Follow(const void* object, ptrdiff_t offset = 0) noexcept;

// The mangled name of a polymorphic object's class. Empty if it is no such object.
std::string_view ClassNameOf(const void* object) noexcept;

}  // namespace tfreplay::abi
