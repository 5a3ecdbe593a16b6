// Gives ids to the resources and variants that the program holds. Thread-safe.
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
void AddCopy(abi::TfHandle* original, abi::TfHandle* copy);
// Returns what it stood for, if that was the last reference.
std::optional<HandleOwner> RemoveHandle(abi::TfHandle* handle);

// kNone if it is not known.
HandleId IdOf(abi::TfHandle* handle);

}  // namespace tfreplay::hook
