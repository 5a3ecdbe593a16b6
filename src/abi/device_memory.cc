#include "abi/device_memory.h"

#include <algorithm>
#include <array>

#include "abi/layout.h"
#include "abi/probing.h"

namespace tfreplay::abi {
namespace {

constexpr const char* kBufferTable = "_ZTVN10tensorflow12TensorBufferE";
constexpr size_t kRootToMemoryType = 4;  // From the slot of root_buffer to that of GetMemoryType.

size_t RequiredSlot(const Library& library, const char* table,
                    std::initializer_list<const char*> names_of_method) {
  const std::span<void* const> slots = ExportedTable(library, table);
  for (const char* name : names_of_method) {
    const void* method = library.Address(name);
    if (const auto found = std::ranges::find(slots, method);
        method != nullptr && found != slots.end())
      return found - slots.begin();
  }
  throw Error(std::string("this TensorFlow lacks ") + *names_of_method.begin());
}

template <typename Signature>
Signature* MethodAt(const void* object, size_t slot) {
  return reinterpret_cast<Signature*>(VirtualTable(object)[slot]);
}

}  // namespace

// RenamedDevice overrides both methods with code of its own, which no linker merges with another's.
DeviceMemory::DeviceMemory(const CApi& api)
    : api_(api),
      memory_type_slot_(RequiredSlot(api.library, kBufferTable,
                                     {"_ZNK10tensorflow12TensorBuffer13GetMemoryTypeEv"})),
      accelerator_info_slot_(
          RequiredSlot(api.library, "_ZTVN10tensorflow13RenamedDeviceE",
                       {"_ZNK10tensorflow13RenamedDevice34tensorflow_accelerator_device_infoEv"})),
      from_proto_slot_(RequiredSlot(api.library, "_ZTVN10tensorflow13RenamedDeviceE",
                                    {"_ZN10tensorflow13RenamedDevice19MakeTensorFromProtoERKNS_"
                                     "11TensorProtoEN3tsl19AllocatorAttributesEPNS_6TensorE",
                                     "_ZN10tensorflow13RenamedDevice19MakeTensorFromProtoERKNS_"
                                     "11TensorProtoENS_19AllocatorAttributesEPNS_6TensorE"})) {
  // root_buffer is the middle one of three pure methods, which share one address.
  const std::span<void* const> table = ExportedTable(api.library, kBufferTable);
  const size_t root = memory_type_slot_ - kRootToMemoryType;
  if (memory_type_slot_ <= kRootToMemoryType || table[root - 1] != table[root] ||
      table[root + 1] != table[root])
    throw Error("this TensorFlow's TensorBuffer has other methods");
}

std::optional<DeviceMemory> DeviceMemory::Find(const CApi& api) {
  try {
    return DeviceMemory(api);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool DeviceMemory::DeclaresInputOnHost(void* context, int index) const {
  return is_host_input_(context, index, NewStatus(api_).get());
}

bool DeviceMemory::DeclaresOutputOnHost(void* context, int index) const {
  return is_host_output_(context, index, NewStatus(api_).get());
}

std::optional<bool> DeviceMemory::IsOnHost(const void* tensor) const {
  constexpr int kUnknownMemory = 0, kDeviceMemory = 1;
  void* buffer = TensorReader::BufferOf(tensor);
  if (buffer == nullptr) return true;
  // A slice's buffer leaves the answer to the one that it is part of.
  void* root = MethodAt<void*(void*)>(buffer, memory_type_slot_ - kRootToMemoryType)(buffer);
  const int type = MethodAt<int(void*)>(root, memory_type_slot_)(root);
  return type == kUnknownMemory ? std::nullopt : std::optional(type != kDeviceMemory);
}

Tensor DeviceMemory::CopyOut(void* device, const void* tensor, const TensorReader& reader) const {
  Tensor type = reader.ReadType(tensor);
  // An accelerator's description has its stream first, and then its DeviceContext.
  const void* info = MethodAt<const void*(void*)>(device, accelerator_info_slot_)(device);
  const void* context = Follow(info, sizeof(void*));
  if (ClassNameOf(context).find("DeviceContext") == std::string_view::npos) return type;

  alignas(8) std::array<char, kTensorSize> storage{};
  make_tensor_(storage.data(), type.dtype(), tensor);  // A Tensor starts with its shape.
  const auto copy = Own(static_cast<void*>(storage.data()), destroy_tensor_);
  if (TensorReader::ElementsOf(copy.get()) == nullptr) return type;
  // A TF_Status is a box around a Status, and a new one holds nothing to free.
  const auto status = NewStatus(api_);
  copy_to_host_(status.get(), const_cast<void*>(context), tensor, "", device, copy.get());
  if (api_.get_code(status.get()) != 0) return type;
  return {type.dtype(), type.shape(), Bytes::Own(std::string(reader.Read(copy.get()).bytes()))};
}

bool DeviceMemory::CopyIn(void* device, const void* proto, void* tensor) const {
  constexpr uint64_t kDefaultAllocation = 0;
  const auto status = NewStatus(api_);
  MethodAt<void(TfStatus*, void*, const void*, uint64_t, void*)>(device, from_proto_slot_)(
      status.get(), device, proto, kDefaultAllocation, tensor);
  return api_.get_code(status.get()) == 0;
}

}  // namespace tfreplay::abi
