// Finds the functions and the offsets through which a running kernel's tensors are reached.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "abi/c_api.h"
#include "abi/device_memory.h"
#include "abi/layout.h"
#include "abi/objects.h"

namespace tfreplay::abi {

// Make it as `KernelApi{api, layout}`, which throws Error if this build lacks a function. Both
// arguments must outlive it.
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

}  // namespace tfreplay::abi
