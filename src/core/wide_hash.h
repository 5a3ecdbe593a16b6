#pragma once

#include <cstddef>
#include <cstdint>

namespace tfreplay {

// XXH3-64, for a CPU that has AVX2. xxHash's own dispatch is in a library that the worker lacks.
uint64_t HashWithAvx2(const char* bytes, size_t size);

}  // namespace tfreplay
