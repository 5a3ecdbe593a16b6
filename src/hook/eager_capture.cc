#include "hook/eager_capture.h"

#include <utility>

#include "hook/connection.h"
#include "hook/eager_handles.h"
#include "hook/eager_stretch.h"
#include "hook/per_process.h"

namespace tfreplay::hook {
namespace {

// Runs `action` under the lock of this process's stretches, if it records eager code.
void WithStretches(const auto& action) noexcept {
  if (!IsConnected() || FindHost() == nullptr || !FindHost()->eager) return;
  Guarded([&] {
    Stretches& stretches = PerProcess<Stretches>();
    const std::lock_guard lock(stretches.mutex);
    action(stretches);
  });
}

void RecordBetweenStretches(abi::TfContext* context, const auto& make_request) noexcept {
  WithStretches([&](Stretches& stretches) {
    if (!FindContext(context)) return;
    stretches.End();
    RecordInstantCall(context, make_request());
  });
}

}  // namespace

void CaptureNewContext(const Ticket& ticket, abi::TfContext* context,
                       const abi::TfStatus* status) noexcept {
  if (ticket.sequence == 0) return;
  LeaveCall(ticket);
  Guarded([&] {
    const Host& host = *FindHost();
    ipc::Ended ended{
        ticket.sequence, reinterpret_cast<uintptr_t>(context), "", {ReadStatus(host.api, status)}};
    if (context != nullptr) ended.response.devices = host.eager->Devices(context);
    Send(std::move(ended));
    if (context != nullptr) AddContext(context);
  });
}

void CaptureContextDeletion(abi::TfContext* pointer) noexcept {
  WithStretches([&](Stretches& stretches) {
    const auto context = FindContext(pointer);
    if (!context) return;
    stretches.Flush();
    context->variables.ReadAllUpdated();
    Send(ipc::Deleted{reinterpret_cast<uintptr_t>(pointer)});
    RemoveContext(pointer);
  });
}

void CaptureClearedCaches(abi::TfContext* context) noexcept {
  RecordBetweenStretches(context, [] { return Request{.kind = CallKind::kClearCaches}; });
}

void CaptureRemovedFunction(abi::TfContext* pointer, const char* name) noexcept {
  Guarded([&] {
    if (const auto context = FindContext(pointer)) context->functions.NoteRemoval(name);
  });
}

void CaptureSwitch(abi::TfContext* context, const char* name, bool on) noexcept {
  RecordBetweenStretches(context, [&] {
    return Request{.kind = CallKind::kConfigure, .switches = {{name, on}}};
  });
}

void CaptureExecutor(abi::TfContext* pointer, abi::TfExecutor* executor) noexcept {
  Guarded([&] {
    const auto context = FindContext(pointer);
    if (context && FindHost()->eager->api().is_asynchronous(executor))
      context->may_be_asynchronous = true;
  });
}

void FlushEagerOps() noexcept {
  WithStretches([](Stretches& stretches) { stretches.Flush(); });
}

void ReadUpdatedVariablesOfContexts() noexcept {
  WithStretches([](Stretches& stretches) {
    stretches.Flush();
    for (const auto& context : AllContexts()) context->variables.ReadAllUpdated();
  });
}

void CaptureHandleRead(abi::TfHandle* handle) noexcept {
  WithStretches([&](Stretches& stretches) { stretches.NoteLeaving(handle); });
}

void CaptureHandleCopy(abi::TfHandle* original, abi::TfHandle* copy) noexcept {
  WithStretches([&](Stretches& stretches) {
    AddCopy(original, copy);
    stretches.NoteCopy(original, copy);
  });
}

void CaptureHandleDeletion(abi::TfHandle* handle) noexcept {
  WithStretches([&](Stretches& stretches) {
    stretches.NoteDeletion(handle);
    const auto owner = RemoveHandle(handle);
    if (const auto context = owner ? FindContext(owner->context) : nullptr)
      context->variables.Release(owner->id, stretches.Uses(owner->id));
  });
}

}  // namespace tfreplay::hook
