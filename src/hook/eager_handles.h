// Gives ids to the resources and variants that the program holds as TFE_TensorHandles, and counts
// its references to each. Everything here is thread-safe.
#pragma once

#include <optional>

#include "abi/eager_api.h"

namespace tfreplay::hook {

struct HandleOwner {
  abi::TfContext* context = nullptr;
  HandleId id = HandleId::kNone;
};

// The first of `count` unused ids.
HandleId ReserveHandleIds(int count);

// The program has got a reference, from an op or as a copy of another.
void AddHandle(abi::TfHandle* handle, HandleOwner owner);
// For a handle that is older than the recording, whose references cannot be counted.
void AddLastingHandle(abi::TfHandle* handle, HandleOwner owner);
void AddCopy(abi::TfHandle* original, abi::TfHandle* copy);
// Drops one reference. If it was the last one to that resource or variant, returns its context and
// id.
std::optional<HandleOwner> RemoveHandle(abi::TfHandle* handle);

// kNone if it is not known.
HandleId IdOf(abi::TfHandle* handle);

}  // namespace tfreplay::hook
