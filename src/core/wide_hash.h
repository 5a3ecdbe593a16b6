// Holds the AVX2 build of xxHash. xxHash's own choice by CPU is in a library that the worker does
// not link, and that conda-forge's package lacks. A caller must have checked that the CPU has AVX2.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tfreplay {

// Returns the XXH3-64.
uint64_t HashWithAvx2(const char* bytes, size_t size);

// An XXH3-128.
struct LongHash {
  uint64_t low;
  uint64_t high;
};
LongHash LongHashWithAvx2(const char* bytes, size_t size);

}  // namespace tfreplay
