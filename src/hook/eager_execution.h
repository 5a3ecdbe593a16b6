// Records each run of TFE_Execute, as an op of a stretch where it can be one, and otherwise as a
// call of its own. Everything here is thread-safe, and nothing throws.
#pragma once

#include "abi/eager_api.h"

namespace tfreplay::hook {

struct Execution;
// Returns null for an op that is not recorded. Any other result must be passed to EndExecution on
// the same thread, which frees it. `status` is the one that the op is about to get, and is
// overwritten. `frame` is as for BeginCall.
Execution* BeginExecution(abi::TfOp* op, int output_count, abi::TfStatus* status,
                          const void* frame) noexcept;
void EndExecution(Execution* execution, abi::TfHandle** outputs, int output_count,
                  const abi::TfStatus* status) noexcept;

}  // namespace tfreplay::hook
