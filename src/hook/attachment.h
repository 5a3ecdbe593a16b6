// Records one block of a Python process that was started without the hook. The Python package loads
// the hook, and calls the two exported functions in attachment.cc.
#pragma once

#include <memory>

#include "hook/eager_context.h"

namespace tfreplay::hook {

// Starts recording an eager context that is older than the block. Returns null if there is no such
// context. Thread-safe.
std::shared_ptr<EagerContext> AdoptContext(abi::TfContext* pointer);

}  // namespace tfreplay::hook
