// Follows all that the program does with eager contexts and tensors, for interpose_eager.cc, except
// running ops: see eager_execution.h. Everything here is thread-safe, and nothing throws; a failure
// becomes a gap in the recording.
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
void CaptureExecutor(abi::TfContext* context, abi::TfExecutor* executor) noexcept;

// Ends the open stretch of eager code, and records all results that are still to come.
void FlushEagerOps() noexcept;
// Does that, and takes the final snapshot of every context.
void ReadUpdatedVariablesOfContexts() noexcept;

// For a long call, during which no other call comes to do this.
void SettleOverdueEagerOps() noexcept;

// These enclose a tf.py_function's kernel, on its thread.
void EnterPyFunction() noexcept;
void LeavePyFunction(const abi::KernelContext& kernel) noexcept;

void CaptureHandleRead(abi::TfHandle* handle) noexcept;
void CaptureHandleCopy(abi::TfHandle* original, abi::TfHandle* copy) noexcept;
void CaptureHandleDeletion(abi::TfHandle* handle) noexcept;

}  // namespace tfreplay::hook
