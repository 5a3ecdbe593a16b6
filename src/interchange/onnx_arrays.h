// Reads the arrays that an ONNX model stores, in itself or in files beside it.
#pragma once

#include "base/file.h"
#include "proto/onnx.pb.h"
#include "tfreplay/tensor.h"

namespace tfreplay {

// The file that holds the array, relative to `folder`, or nothing if the model does. Throws Error
// if that file is missing or too short, or lies outside the folder, even by way of a link.
std::optional<fs::path> ExternalFileOf(const onnx::Array& array, const fs::path& folder);

// The result has no value if the array is no plain one of numbers.
Tensor ReadOnnxArray(const onnx::Array& array, const fs::path& folder);

}  // namespace tfreplay
