// Copies a running kernel's tensors from and to a GPU, through TensorFlow's own device classes.
#pragma once

#include <optional>

#include "abi/c_api.h"
#include "abi/objects.h"

namespace tfreplay::abi {

// A `device` is a tensorflow::Device, and a `tensor` a tensorflow::Tensor. Thread-safe.
class DeviceMemory {
 public:
  // Nothing if this build lacks a part of it, as those before 2.10 do. `api` must outlive it.
  static std::optional<DeviceMemory> Find(const CApi& api);

  // What a kernel's registration says of an input or an output of its OpKernelContext.
  [[nodiscard]] bool DeclaresInputOnHost(void* context, int index) const;
  [[nodiscard]] bool DeclaresOutputOnHost(void* context, int index) const;
  // What the tensor's allocator says, if it says anything.
  [[nodiscard]] std::optional<bool> IsOnHost(const void* tensor) const;

  // Waits for the work that the device has been given so far, and copies a tensor of numbers. The
  // result is opaque if that fails. It must not be called on a thread that reports the device's
  // events, since the copy's own event would then never come.
  [[nodiscard]] Tensor CopyOut(void* device, const void* tensor, const TensorReader& reader) const;
  // Gives `tensor` a new buffer on the device. Returns false if TensorFlow refuses the TensorProto.
  [[nodiscard]] bool CopyIn(void* device, const void* proto, void* tensor) const;

 private:
  explicit DeviceMemory(const CApi& api);

  const CApi& api_;
  Function<bool(void*, int, TfStatus*)> is_host_input_{api_.library, "TF_IsHostMemoryInput"};
  Function<bool(void*, int, TfStatus*)> is_host_output_{api_.library, "TF_IsHostMemoryOutput"};
  Function<void(void*, DType, const void* shape)> make_tensor_{
      api_.library, "_ZN10tensorflow6TensorC1ENS_8DataTypeERKNS_11TensorShapeE"};
  Function<void(void*)> destroy_tensor_{api_.library, "_ZN10tensorflow6TensorD1Ev"};
  Function<void(TfStatus* result, void* device_context, const void* from, std::string_view name,
                void* device, void* to)>
      copy_to_host_{api_.library,
                    "_ZN10tensorflow13DeviceContext25CopyDeviceTensorToCPUSyncEPKNS_"
                    "6TensorESt17basic_string_viewIcSt11char_traitsIcEEPNS_6DeviceEPS1_"};
  // Slots of virtual tables.
  size_t memory_type_slot_;
  size_t accelerator_info_slot_;
  size_t from_proto_slot_;
};

}  // namespace tfreplay::abi
