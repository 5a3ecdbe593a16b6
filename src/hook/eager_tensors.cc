#include "hook/eager_tensors.h"

#include <algorithm>

#include "hook/host.h"

namespace tfreplay::hook {

uint64_t NominalBytes(DType dtype, int64_t elements) {
  constexpr size_t kTypicalString = 32;
  const size_t width = DTypeSize(dtype);
  return std::max<int64_t>(elements, 0) * (width > 0 ? width : kTypicalString);
}

EagerTensor::EagerTensor(abi::TfHandle* program_handle, abi::TfStatus* status)
    : handle(FindHost()->eager->api().share_handle(program_handle, status)) {
  const abi::EagerApi& api = FindHost()->eager->api();
  bytes = NominalBytes(api.handle_type(handle), api.element_count(handle, status));
}

EagerTensor::~EagerTensor() { FindHost()->eager->api().delete_handle(handle); }

EagerTensors::Pointer EagerTensors::Find(abi::TfHandle* handle) const {
  const auto found = entries_.find(handle);
  return found != entries_.end() ? found->second.tensor : nullptr;
}

void EagerTensors::Add(abi::TfHandle* handle, const Pointer& tensor) {
  Entry& entry = entries_[handle];
  if (!entry.tensor) entry.tensor = tensor;
  ++entry.references;
  ++entry.tensor->references;
}

void EagerTensors::AddInput(const Pointer& tensor) {
  tensor->references = 0;
  tensor->may_be_dropped = std::ranges::find(dropped_, tensor->handle) != dropped_.end();
  Add(tensor->handle, tensor);
}

void EagerTensors::AddCopy(abi::TfHandle* original, abi::TfHandle* copy, abi::TfStatus* status) {
  const Pointer tensor = copy != nullptr ? Find(original) : nullptr;
  if (!tensor) return;
  Add(copy, tensor);
  if (copy != original) entries_[copy].copy = std::make_shared<EagerTensor>(copy, status);
}

EagerTensors::Pointer EagerTensors::Remove(abi::TfHandle* handle) {
  dropped_[drops_++ % dropped_.size()] = handle;
  const auto found = entries_.find(handle);
  if (found == entries_.end()) return nullptr;
  Pointer tensor = found->second.tensor;
  if (--found->second.references == 0) entries_.erase(found);
  return --tensor->references == 0 ? tensor : nullptr;
}

}  // namespace tfreplay::hook
