// Converts between our tensors and tensorflow::Tensor objects in host memory, variants included. A
// variant's only portable form is the encoding that TensorFlow gives it in a TensorProto.
#pragma once

#include <string>
#include <vector>

#include "abi/kernel_api.h"

namespace tfreplay::abi {

// A serialised TensorProto.
std::string ProtoOf(const Tensor& tensor);

// Reads as TensorReader does, but a variant comes in TensorFlow's own encoding. A null `tensor`
// gives the dtype kInvalid.
Tensor ReadEncoded(const KernelApi& api, const void* tensor);

// The ordinary tensors inside a variant, joined into one vector for each dtype, and then their
// shapes. Empty if it holds none.
std::vector<Tensor> UnpackVariant(const KernelApi& api, const void* tensor);

// An Optional in TensorFlow's encoding. It is empty if there are no contents.
Tensor EncodeOptional(const std::vector<Tensor>& contents);

// Reads a tensorflow::Tensor so that TensorFlow can make it again. A variant comes in TensorFlow's
// own encoding. A dataset has none, so an empty Optional stands for it.
Tensor ReadToFeed(const KernelApi& api, const void* tensor);

// Gives a tensorflow::Tensor a new buffer. Returns false if TensorFlow refuses the value.
bool ReplaceTensor(const KernelApi& api, void* tensor, const Tensor& value);

// A serialised TensorShapeProto.
std::string EncodeShape(const Shape& shape);

// Copies the tensors that borrow their bytes, so that they outlive the kernel.
std::vector<Tensor> Owned(std::vector<Tensor> tensors);

}  // namespace tfreplay::abi
