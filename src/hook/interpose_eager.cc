// The functions of the eager C API that the hook stands in for.
#include "hook/capture.h"
#include "hook/connection.h"
#include "hook/eager_capture.h"
#include "hook/eager_execution.h"
#include "hook/host.h"
#include "hook/python_place.h"
#include "hook/termination.h"
#include "hook/value_taps.h"

namespace tfreplay::hook {

using abi::TfContext;
using abi::TfHandle;
using abi::TfStatus;

namespace {

bool KnowsEagerApi() noexcept {
  const Host* host = FindHost();
  return host != nullptr && host->layout.known() && host->eager;
}

}  // namespace

TFREPLAY_INTERPOSE(TfContext*, NewContext, "TFE_NewContext",
                   (const void* options, TfStatus* status)) {
  if (!KnowsEagerApi() || !IsRecording()) return OriginalNewContext()(options, status);
  // A context's options start with a session's.
  const Arguments arguments{.kind = CallKind::kNewContext, .session_options = options};
  const SessionTicket ticket = CaptureBegin(arguments);
  TfContext* context = OriginalNewContext()(options, status);
  CaptureNewContext(ticket.call, context, status);
  return context;
}

TFREPLAY_INTERPOSE(void, DeleteContext, "TFE_DeleteContext", (TfContext * context)) {
  EnterTensorFlow();
  CaptureContextDeletion(context);
  OriginalDeleteContext()(context);
  LeaveTensorFlow();
}

TFREPLAY_INTERPOSE(void, Execute, "TFE_Execute",
                   (abi::TfOp * op, TfHandle** outputs, int* count, TfStatus* status)) {
  EnterTensorFlow();
  Execution* execution = nullptr;
  if (!KnowsEagerApi()) {
    ReportMissed(
        "the program ran eager ops, which cannot be recorded on this build of TensorFlow; "
        "`tfreplay doctor` lists the builds that support it");
  } else if (IsRecording()) {
    execution = BeginExecution(op, *count, status, __builtin_frame_address(0));
  }
  OriginalExecute()(op, outputs, count, status);
  if (execution != nullptr) EndExecution(execution, outputs, *count, status);
  LeaveTensorFlow();
}

TFREPLAY_INTERPOSE(void, AddInput, "TFE_OpAddInput",
                   (abi::TfOp * op, TfHandle* input, TfStatus* status)) {
  NotePythonPlace();
  OriginalAddInput()(op, input, status);
}

TFREPLAY_INTERPOSE(void, ClearCaches, "TFE_ContextClearCaches", (TfContext * context)) {
  OriginalClearCaches()(context);
  CaptureClearedCaches(context);
}

TFREPLAY_INTERPOSE(void, RemoveFunction, "TFE_ContextRemoveFunction",
                   (TfContext * context, const char* name, TfStatus* status)) {
  OriginalRemoveFunction()(context, name, status);
  CaptureRemovedFunction(context, name);
}

TFREPLAY_INTERPOSE(void, SetSoftPlacement, "TFE_ContextSetSoftDevicePlacement",
                   (TfContext * context, unsigned char on, TfStatus* status)) {
  OriginalSetSoftPlacement()(context, on, status);
  CaptureSwitch(context, kSoftPlacement, on != 0);
}

TFREPLAY_INTERPOSE(void, EnableCollectives, "TFE_EnableCollectiveOps",
                   (TfContext * context, const void* server, size_t size, TfStatus* status)) {
  OriginalEnableCollectives()(context, server, size, status);
  RecordCollectives();
  CaptureSwitch(context, kHasPeers, true);
}

TFREPLAY_INTERPOSE(void, SetExecutor, "TFE_ContextSetExecutorForThread",
                   (TfContext * context, abi::TfExecutor* executor)) {
  CaptureExecutor(context, executor);
  OriginalSetExecutor()(context, executor);
}

TFREPLAY_INTERPOSE(abi::TfTensor*, ResolveHandle, "TFE_TensorHandleResolve",
                   (TfHandle * handle, TfStatus* status)) {
  CaptureHandleRead(handle);
  return OriginalResolveHandle()(handle, status);
}

// DLPack shares a tensor's memory through this.
TFREPLAY_INTERPOSE(void*, MemoryOfHandle, "TFE_TensorHandleDevicePointer",
                   (TfHandle * handle, TfStatus* status)) {
  CaptureHandleRead(handle);
  return OriginalMemoryOfHandle()(handle, status);
}

TFREPLAY_INTERPOSE(TfHandle*, ShareHandle, "TFE_TensorHandleCopySharingTensor",
                   (TfHandle * handle, TfStatus* status)) {
  TfHandle* copy = OriginalShareHandle()(handle, status);
  CaptureHandleCopy(handle, copy);
  return copy;
}

TFREPLAY_INTERPOSE(TfHandle*, CopyHandle, "TFE_TensorHandleCopyToDevice",
                   (TfHandle * handle, TfContext* context, const char* device, TfStatus* status)) {
  TfHandle* copy = OriginalCopyHandle()(handle, context, device, status);
  CaptureHandleCopy(handle, copy);
  return copy;
}

TFREPLAY_INTERPOSE(void, DeleteHandle, "TFE_DeleteTensorHandle", (TfHandle * handle)) {
  CaptureHandleDeletion(handle);
  OriginalDeleteHandle()(handle);
}

}  // namespace tfreplay::hook
