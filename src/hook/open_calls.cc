#include "hook/open_calls.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "abi/kernel_failures.h"
#include "abi/kernel_taps.h"
#include "core/assertion.h"
#include "core/op_names.h"
#include "hook/connection.h"
#include "hook/per_process.h"
#include "hook/whereabouts.h"

namespace tfreplay::hook {

struct OpenCall {
  std::atomic<uint64_t> sequence;  // 0 while the slot is free.
  std::atomic<uintptr_t> frame;
  std::array<std::atomic<int64_t>, 4> step_ids;
  size_t draws;
};

namespace {

struct Calls {
  std::atomic<uint64_t> last_sequence;
  std::atomic<int> open;
  std::atomic<size_t> slots_used;
  std::array<OpenCall, 512> slots;
};

thread_local OpenCall* current = nullptr;
thread_local int depth = 0;
thread_local bool has_called = false;

// Returns null if all slots are taken. The values of such a call are recorded without their call.
OpenCall* TakeSlot(Calls& calls, uint64_t sequence) {
  for (size_t i = 0; i < calls.slots.size(); ++i) {
    if (uint64_t none = 0; !calls.slots[i].sequence.compare_exchange_strong(none, sequence))
      continue;
    for (size_t used = calls.slots_used;
         used <= i && !calls.slots_used.compare_exchange_weak(used, i + 1);) {
    }
    return &calls.slots[i];
  }
  return nullptr;
}

uint64_t SendBeginning(const void* session, std::string handle, Request&& request) {
  const uint64_t sequence = TakeSequence();
  Send(ipc::Began{sequence, ThisThreadId(), reinterpret_cast<uintptr_t>(session), std::move(handle),
                  ThisThreadsFolder(), std::move(request)});
  return sequence;
}

void Enter(Ticket& ticket, bool is_direct, const void* frame) {
  Calls& calls = PerProcess<Calls>();
  ++calls.open;
  ticket.began_in = generation;
  ticket.slot = TakeSlot(calls, ticket.sequence);
  if (ticket.slot != nullptr)
    ticket.slot->frame.store(reinterpret_cast<uintptr_t>(frame), std::memory_order_release);
  ticket.outer = std::exchange(current, ticket.slot);
  ticket.outer_maker =
      abi::MakeKernelsAs(is_direct ? abi::Maker::kDirectCall : abi::Maker::kIndirectCall);
  has_called = true;
  ++depth;
}

// What an eager op puts into a dataset is recorded already, as its feeds. But a tensor list or a
// ragged tensor is only a handle there, like the dataset that most stages take first.
bool FeedsDatasetOnlyItsFeeds(const Request& request) {
  const std::string& op = request.targets.front();
  const auto handles = std::ranges::count(request.feeds, DType::kVariant, &Tensor::dtype);
  return FeedsDataset(op) && handles <= (op.starts_with("Tensor") ? 0 : 1);
}

}  // namespace

Ticket BeginCall(const void* session, std::string handle, Request&& request, const void* frame) {
  TFREPLAY_ASSERT(request.kind != CallKind::kExecute || request.targets.size() == 1);
  const bool is_direct =
      request.kind != CallKind::kExecute ||
      (!DrivesPipeline(request.targets.front()) && !FeedsDatasetOnlyItsFeeds(request));
  const Tracing tracing = ChooseTracing(session, handle, request);
  Ticket ticket{.sequence = SendBeginning(session, std::move(handle), std::move(request)),
                .tracing = tracing,
                .earlier_failures = abi::FailureCount()};
  if (tracing == Tracing::kByKernels) StartTimingKernels(ticket.sequence);
  Enter(ticket, is_direct, frame);
  return ticket;
}

Ticket EnterStretchOp(const void* frame) {
  Ticket ticket{.sequence = ipc::kStretchSequence};
  Enter(ticket, true, frame);
  return ticket;
}

Ticket EnterLeftOutCall(const void* frame) {
  Ticket ticket{.sequence = kLeftOutSequence};
  Enter(ticket, true, frame);
  return ticket;
}

void LeaveCall(const Ticket& ticket) noexcept {
  if (ticket.tracing == Tracing::kByKernels) SendKernelTimes(ticket.sequence);
  --depth;
  abi::MakeKernelsAs(ticket.outer_maker);
  current = ticket.outer;
  if (ticket.slot != nullptr) {
    ticket.slot->frame.store(0, std::memory_order_relaxed);
    for (auto& id : ticket.slot->step_ids) id.store(0, std::memory_order_relaxed);
    ticket.slot->sequence.store(0, std::memory_order_release);
  }
  if (ticket.began_in == generation) --PerProcess<Calls>().open;
}

void RecordInstantCall(const void* session, Request request, Response response) {
  Send(ipc::Ended{.sequence = SendBeginning(session, "", std::move(request)),
                  .response = std::move(response)});
}

void RecordWrite(const void* context, const abi::NodeView& op, HandleId written,
                 std::vector<Tensor> values) {
  values.insert(values.begin(), Tensor::Opaque(DType::kResource, {}));
  std::vector<HandleId> handles(values.size());
  handles.front() = written;
  RecordInstantCall(context, {.kind = CallKind::kExecute,
                              .graph = op.AsGraph(),
                              .targets = {std::string(op.op)},
                              .feeds = std::move(values),
                              .feed_handles = std::move(handles)});
}

uint64_t TakeSequence() noexcept {
  if (auto& skipped = Orders().paused_calls; skipped > 0)
    Send(ipc::CallsSkipped{skipped.exchange(0)});
  return ++PerProcess<Calls>().last_sequence;
}

uint64_t NextSequence() noexcept { return PerProcess<Calls>().last_sequence + 1; }

bool AnyCallIsOpen() noexcept { return PerProcess<Calls>().open > 0; }

// An eager step is matched by its id. A Session keeps its step container on the calling thread's
// stack, so its call is the one whose frame is nearest above the container.
uint64_t CallOf(const abi::KernelContext& kernel) noexcept {
  const uintptr_t container = kernel.step_container();
  const int64_t step = kernel.step_id();
  uintptr_t nearest = uintptr_t{64} << 10;  // Far more than TensorFlow's frames below ours take.
  uint64_t sequence = 0;
  Calls& calls = PerProcess<Calls>();
  for (const OpenCall& call : std::span(calls.slots).first(calls.slots_used)) {
    if (step < 0 && std::ranges::any_of(call.step_ids, [&](int64_t id) { return id == step; }))
      return call.sequence;
    if (const uintptr_t frame = call.frame; frame > container && frame - container < nearest) {
      nearest = frame - container;
      sequence = call.sequence;
    }
  }
  return sequence != 0 ? sequence : CallOfThisThread();
}

uint64_t CallOfThisThread() noexcept { return current != nullptr ? current->sequence.load() : 0; }

void NoteDrawnNumber(uint64_t number) noexcept {
  if (current == nullptr) return;
  const auto id = static_cast<int64_t>(number);
  current->step_ids[current->draws++ % current->step_ids.size()] = id > 0 ? -id : id;
}

bool ThreadWorksForCalls() noexcept {
  static auto* const python_thread =
      reinterpret_cast<void* (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"));
  if (depth > 0) return true;
  return !has_called && ThisThreadId() != getpid() &&
         (python_thread == nullptr || python_thread() == nullptr);
}

}  // namespace tfreplay::hook
