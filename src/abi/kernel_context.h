// Reads and writes a running kernel's tensorflow::OpKernelContext, without TensorFlow's headers.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <span>
#include <string>
#include "abi/kernel_api.h"
#include "abi/objects.h"
#include "abi/tensor_encoding.h"

namespace tfreplay::abi {

// The kernels of any other device only build XLA programs.
enum class DeviceKind { kHost, kGpu, kOther };

// A view of one run of one kernel, valid until that run is done. A tensor that is read from host
// memory borrows TensorFlow's buffer: see Owned. One on a GPU is copied, and that throws Error if
// the build has no DeviceMemory. A variant there is opaque.
class KernelContext {
 public:
  KernelContext(const KernelApi& api, const void* kernel, void* context, DeviceKind device)
      : api_(api), kernel_(kernel), context_(context), is_on_host_(device == DeviceKind::kHost) {}

  // Identifies this run among all that are in progress. A later run may get the same token.
  [[nodiscard]] uint64_t token() const { return reinterpret_cast<uintptr_t>(context_); }
  [[nodiscard]] Status status() const;
  struct LoopPosition {
    uint64_t frame = 0;
    int64_t iteration = -1;  // -1 if it cannot be read.
  };
  [[nodiscard]] LoopPosition loop_position() const;
  [[nodiscard]] int64_t step_id() const;
  // The address of the step's resources. A Session keeps them on the calling thread's stack.
  [[nodiscard]] uintptr_t step_container() const;

  // No input from `first` on may be a reference.
  [[nodiscard]] std::vector<Tensor> InputsFrom(int first) const;
  // The serialised handles among the inputs. No input may be a reference.
  [[nodiscard]] std::vector<std::string> ResourceInputs() const;
  // All inputs, with ragged and sparse tensors, lists and optionals taken out of their variants.
  // The elements of each are joined into one vector for each dtype. The first of those takes the
  // variant's place. The others, and the shapes, come after the last input.
  [[nodiscard]] std::vector<Tensor> UnpackedInputs() const;
  // A variant comes in TensorFlow's own encoding.
  [[nodiscard]] std::vector<Tensor> Outputs() const;

  // As ReadToFeed gives them.
  [[nodiscard]] std::vector<Tensor> OutputsToFeed() const;

  // Touches no element, so it serves any device. An output that is unset or a reference is invalid.
  [[nodiscard]] std::vector<Tensor> OutputTypes() const;
  [[nodiscard]] size_t output_count() const { return OutputObjects().size(); }
  // `index` must be below output_count(). An unset output has the dtype kInvalid, and a resource or
  // a variant is opaque.
  [[nodiscard]] Tensor OutputAt(size_t index) const;
  [[nodiscard]] DType OutputDType(size_t index) const;
  // Gives the output a new buffer, so tensors that shared the old one keep their value. The output
  // must be set. Returns false for a reference, and for a value that TensorFlow refuses.
  [[nodiscard]] bool ReplaceOutput(size_t index, const Tensor& value) const;
  // Returns the tensors in the kernel's one output, if that is an Optional with the expected
  // layout. Reading them in place saves several copies of each batch, and lets the recording store
  // the batch once.
  [[nodiscard]] std::optional<std::vector<Tensor>> OptionalContents() const;

  void Fail(const Status& status) const;
  // Sets all outputs, for a kernel that is not run. Throws Error if TensorFlow refuses any.
  void SetOutputs(const std::vector<Tensor>& outputs) const;

 private:
  [[nodiscard]] const void* parameters() const {
    return FieldAt<const void*>(context_, api_.parameters_offset);
  }
  // The step container's offset within OpKernelContext::Params, or 0 if it cannot be found.
  [[nodiscard]] ptrdiff_t container_offset() const;
  // The context keeps its Status just before its pointer to the parameters.
  [[nodiscard]] TfStatus* status_box() const {
    return reinterpret_cast<TfStatus*>(static_cast<char*>(context_) + api_.parameters_offset -
                                       sizeof(void*));
  }
  // TensorFlow's TensorValue.
  struct Output {
    const void* reference_mutex;
    const void* tensor;
  };
  [[nodiscard]] std::span<const Output> OutputObjects() const;

  [[nodiscard]] const DeviceMemory& gpu_memory() const;
  [[nodiscard]] void* device() const;
  // `is_declared_on_host` counts only where the tensor's allocator does not say.
  [[nodiscard]] Tensor ReadFromGpu(const void* tensor, bool is_declared_on_host) const;
  [[nodiscard]] Tensor ReadOutput(size_t index,
                                  Tensor (*read_on_host)(const KernelApi&, const void*)) const;
  [[nodiscard]] bool Fill(void* tensor, size_t index, const Tensor& value) const;

  const KernelApi& api_;
  const void* kernel_;
  void* context_;
  bool is_on_host_;
};

// The name of the node that runs in this OpKernelContext. Empty if it cannot be found. It costs
// dozens of system calls.
std::string NodeNameIn(const KernelApi& api, const void* context);

}  // namespace tfreplay::abi
