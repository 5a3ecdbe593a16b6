// Holds the AVX2 build of xxHash. xxHash's own choice by CPU is in a library that the worker does
// not link.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tfreplay {

// Returns the XXH3-64. The caller must have checked that the CPU has AVX2.
uint64_t HashWithAvx2(const char* bytes, size_t size);

}  // namespace tfreplay
