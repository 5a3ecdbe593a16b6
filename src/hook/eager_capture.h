// Copies eager calls out of the program, for interpose_eager.cc. Everything here is thread-safe,
// and nothing throws; a failure becomes a gap in the recording.
#pragma once

#include "abi/eager_api.h"
#include "hook/open_calls.h"

namespace tfreplay::hook {

// `context` is null if it could not be made.
void CaptureNewContext(const Ticket& ticket, abi::TfContext* context,
                       const abi::TfStatus* status) noexcept;
void CaptureContextDeletion(abi::TfContext* context) noexcept;
void CaptureClearedCaches(abi::TfContext* context) noexcept;
void CaptureRemovedFunction(abi::TfContext* context, const char* name) noexcept;
void CaptureSwitch(abi::TfContext* context, const char* name, bool on) noexcept;

struct Execution;
// Returns null for an op that is not recorded. Any other result must be passed to EndExecution on
// the same thread, which frees it. `frame` is as for BeginCall.
Execution* BeginExecution(abi::TfOp* op, int output_count, const void* frame) noexcept;
void EndExecution(Execution* execution, abi::TfHandle** outputs, int output_count,
                  const abi::TfStatus* status) noexcept;

// Takes the final snapshot of every context.
void ReadUpdatedVariablesOfContexts() noexcept;

void CaptureHandleCopy(abi::TfHandle* original, abi::TfHandle* copy) noexcept;
void CaptureHandleDeletion(abi::TfHandle* handle) noexcept;

}  // namespace tfreplay::hook
