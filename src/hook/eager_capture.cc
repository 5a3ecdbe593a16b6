#include "hook/eager_capture.h"

#include <utility>

#include "hook/connection.h"
#include "hook/eager_handles.h"
#include "hook/eager_stretch.h"
#include "hook/per_process.h"
#include "hook/sampling.h"

namespace tfreplay::hook {
namespace {

bool RecordsEagerCode() noexcept {
  return IsConnected() && FindHost() != nullptr && FindHost()->eager;
}

void WithStretches(const auto& action) noexcept {
  if (!RecordsEagerCode()) return;
  Guarded([&] {
    Stretches& stretches = PerProcess<Stretches>();
    const auto lock = stretches.lock.Take();
    action(stretches);
  });
}

// The same, for a thread that may hold Python's lock. `needed` is null, or a handle that must live
// until the action has run.
void WithStretchesSoon(abi::TfHandle* needed, const auto& action) noexcept {
  if (!RecordsEagerCode()) return;
  Guarded([&] {
    Stretches& stretches = PerProcess<Stretches>();
    if (const auto lock = stretches.lock.TakeIfFree()) return action(stretches);
    const auto status = NewStatus(FindHost()->api);
    const auto held =
        needed != nullptr ? std::make_shared<EagerTensor>(needed, status.get()) : nullptr;
    stretches.lock.Post([&stretches, action, held] { action(stretches); });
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
    Send(ended);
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
  if (!RecordsEagerCode() || !PerProcess<Stretches>().needs_flush()) return;
  WithStretches([](Stretches& stretches) { stretches.Flush(); });
}

void ReadUpdatedVariablesOfContexts() noexcept {
  WithStretches([](Stretches& stretches) {
    stretches.Flush();
    for (const auto& context : AllContexts()) context->variables.ReadAllUpdated();
  });
}

void SettleOverdueEagerOps() noexcept {
  if (!RecordsEagerCode()) return;
  Guarded([] {
    Stretches& stretches = PerProcess<Stretches>();
    if (const auto lock = stretches.lock.TakeIfFree())
      stretches.Settle(StretchResults::Which::kOverdue);
  });
}

void EnterPyFunction() noexcept { ++py_functions; }

void LeavePyFunction(const abi::KernelContext& kernel) noexcept {
  --py_functions;
  WithStretches([&](Stretches& stretches) {
    for (const Tensor& output : kernel.OutputTypes()) {
      if (output.dtype() != DType::kInvalid)
        stretches.NoteLeavingBySize(NominalBytes(output.dtype(), output.element_count()));
    }
  });
}

void CaptureHandleRead(abi::TfHandle* handle) noexcept {
  EndRunOfEagerOps();
  WithStretchesSoon(handle, [handle](Stretches& stretches) { stretches.NoteLeaving(handle); });
}

void CaptureHandleCopy(abi::TfHandle* original, abi::TfHandle* copy) noexcept {
  Guarded([&] { AddCopy(original, copy); });
  WithStretchesSoon(copy, [=](Stretches& stretches) { stretches.NoteCopy(original, copy); });
}

void CaptureHandleDeletion(abi::TfHandle* handle) noexcept {
  std::optional<HandleOwner> owner;
  Guarded([&] { owner = RemoveHandle(handle); });
  WithStretchesSoon(nullptr, [=](Stretches& stretches) {
    stretches.NoteDeletion(handle);
    if (const auto context = owner ? FindContext(owner->context) : nullptr)
      context->variables.Release(owner->id, stretches.Uses(owner->id));
  });
}

}  // namespace tfreplay::hook
