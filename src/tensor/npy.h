// Reads and writes NumPy's .npy files.
#pragma once

#include <string>
#include <string_view>

#include "tfreplay/tensor.h"

namespace tfreplay {

bool LooksLikeNpy(std::string_view bytes);

// Reads either byte order, and both C and Fortran order. Text becomes UTF-8 strings. NumPy saves
// bfloat16 and the like as untyped bytes, which get the dtype `expected` if the sizes agree. Throws
// Error.
Tensor ParseNpy(std::string_view bytes, DType expected = DType::kInvalid);

// Types that NumPy lacks are widened to one that holds them exactly. Strings become fixed-width
// bytes, from which NumPy drops trailing zero bytes. Throws Error for an opaque tensor.
std::string FormatNpy(const Tensor& tensor);

}  // namespace tfreplay
