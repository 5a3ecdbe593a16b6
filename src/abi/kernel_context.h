// Reads and writes a running kernel's tensorflow::OpKernelContext, without TensorFlow's headers.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <span>
#include <string>
#include "abi/c_api.h"
#include "abi/device_memory.h"
#include "abi/layout.h"
#include "abi/objects.h"

namespace tfreplay::abi {

// The functions and offsets that KernelContext needs. Make it as `KernelApi{api, layout}`, which
// throws Error if this build lacks a function. Both arguments must outlive it.
struct KernelApi {
  const CApi& api;
  const Layout& layout;
  const Library& library = api.library;

  TensorReader tensors{api, layout};
  MessageClass node_def{library, "NodeDef"};
  MessageClass tensor_proto{library, "TensorProto"};
  Function<int(void*)> input_count{library, "TF_NumInputs"};
  Function<int(void*)> output_count{library, "TF_NumOutputs"};
  Function<const void*(void*, int)> input{library, layout.kernels.input_symbol};
  Function<void(void*, int, const void*)> set_output{
      library, "_ZN10tensorflow15OpKernelContext10set_outputEiRKNS_6TensorE"};
  Function<void(TfStatus*, Code, const char*)> set_status{library, "TF_SetStatus"};
  Function<void(void*)> make_tensor{library, "_ZN10tensorflow6TensorC1Ev"};
  Function<void(void*)> destroy_tensor{library, "_ZN10tensorflow6TensorD1Ev"};
  Function<bool(void*, const void*)> from_proto{
      library, "_ZN10tensorflow6Tensor9FromProtoERKNS_11TensorProtoE"};
  Function<void(const void*, const void*)> to_proto{
      library, "_ZNK10tensorflow6Tensor20AsProtoTensorContentEPNS_11TensorProtoE"};
  int64_t (*iteration)(void*) = library.Find<int64_t(void*)>("TF_GetIterId");
  uint64_t (*frame)(void*) = library.Find<uint64_t(void*)>("TF_GetFrameId");
  std::optional<DeviceMemory> device_memory = DeviceMemory::Find(api);

  // These offsets within an OpKernelContext differ between versions, so they are measured.
  ptrdiff_t parameters_offset = MeasureParametersOffset();
  ptrdiff_t outputs_offset = MeasureOutputsOffset();

  [[nodiscard]] ptrdiff_t MeasureParametersOffset() const;
  [[nodiscard]] ptrdiff_t MeasureOutputsOffset() const;
};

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
