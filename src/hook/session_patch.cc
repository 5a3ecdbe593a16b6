#include "hook/session_patch.h"

#include <algorithm>
#include <atomic>

#include "hook/capture.h"
#include "hook/connection.h"
#include "hook/host.h"

namespace tfreplay::hook {
namespace {

using abi::Method;
using enum Method;
using Vector = const abi::RawVector*;
using Object = const void*;

constexpr size_t kMethodCount = static_cast<size_t>(kFinalize) + 1;

// One for each class of session, kept for ever. Objects point at `slots`.
struct PatchedTable {
  PatchedTable* next;
  void* const* source;
  std::array<void*, kMethodCount> originals;  // By Method.
  std::array<void*, 2> type_information;      // Where RTTI expects it: just before the slots.
  std::array<void*, kMethodCount> slots;
};

// This list has no lock, since a fork could leave a lock held.
std::atomic<PatchedTable*> tables{nullptr};

void* OriginalMethod(const void* session, Method method) {
  const char* slots = reinterpret_cast<const char*>(abi::VirtualTable(session));
  const auto* table = reinterpret_cast<const PatchedTable*>(slots - offsetof(PatchedTable, slots));
  return table->originals[static_cast<size_t>(method)];
}

// A Status is returned through a hidden first argument, which comes back as the result.
template <typename... Rest>
void CallOriginal(Method method, void* status, const void* self, Rest... rest) {
  reinterpret_cast<void* (*)(void*, const void*, Rest...)>(OriginalMethod(self, method))(
      status, self, rest...);
}

template <typename... Rest>
void* Forward(Method method, Arguments arguments, void* status, void* self, Rest... rest) {
  arguments.session = self;
  const SessionTicket ticket = CaptureBegin(arguments);
  CallOriginal(method, status, self, rest...);
  CaptureEnd(ticket, arguments, status);
  return status;
}

template <Method kMethod>
void Destroy(void* self) {
  CaptureDeletion(self);
  reinterpret_cast<void (*)(void*)>(OriginalMethod(self, kMethod))(self);
}

template <Method kMethod, CallKind kKind>
void* Plain(void* status, void* self) {
  return Forward(kMethod, {.kind = kKind}, status, self);
}

template <Method kMethod, CallKind kKind>
void* AddGraph(void* status, void* self, Object graph) {
  return Forward(kMethod, {.kind = kKind, .graph = graph}, status, self, graph);
}

template <Method kMethod, CallKind kKind>
void* AddGraphWithOptions(void* status, void* self, Object options, Object graph) {
  return Forward(kMethod, {.kind = kKind, .graph = graph, .run_options = options}, status, self,
                 options, graph);
}

void* CloseWithOptions(void* status, void* self, Object options) {
  return Forward(kCloseWithOptions, {.kind = CallKind::kClose, .run_options = options}, status,
                 self, options);
}

// Every overload of Run comes here. `plain` calls the original with the program's own arguments.
template <typename Plain, typename... Pool>
void* ForwardRun(const Arguments& arguments, void* status, void* metadata, const Plain& plain,
                 Pool... pool) {
  const SessionTicket ticket = CaptureBegin(arguments);
  const bool is_traced = ticket.call.tracing == Tracing::kByOptions;
  const TracedRun traced =
      is_traced ? BeginTracedRun(arguments.run_options, metadata) : TracedRun{};
  if (traced.own == nullptr) {
    plain();
  } else {
    CallOriginal(sizeof...(pool) > 0 ? kRunOnPool : kRunWithOptions, status, arguments.session,
                 traced.options, arguments.named_feeds, arguments.fetch_names, arguments.targets,
                 arguments.outputs, traced.metadata, pool...);
  }
  if (is_traced) EndTracedRun(ticket.call.sequence, traced, metadata);
  CaptureEnd(ticket, arguments, status);
  return status;
}

void* Run(void* status, void* self, Vector feeds, Vector fetches, Vector targets, Vector outputs) {
  return ForwardRun({.kind = CallKind::kRun,
                     .session = self,
                     .named_feeds = feeds,
                     .fetch_names = fetches,
                     .targets = targets,
                     .outputs = outputs},
                    status, nullptr,
                    [&] { CallOriginal(kRun, status, self, feeds, fetches, targets, outputs); });
}

template <Method kMethod, typename... Pool>
void* RunWithOptions(void* status, void* self, Object options, Vector feeds, Vector fetches,
                     Vector targets, Vector outputs, void* metadata, Pool... pool) {
  return ForwardRun(
      {.kind = CallKind::kRun,
       .session = self,
       .run_options = options,
       .named_feeds = feeds,
       .fetch_names = fetches,
       .targets = targets,
       .outputs = outputs,
       .run_metadata = metadata},
      status, metadata,
      [&] {
        CallOriginal(kMethod, status, self, options, feeds, fetches, targets, outputs, metadata,
                     pool...);
      },
      pool...);
}

void* PRunSetup(void* status, void* self, Vector feeds, Vector fetches, Vector targets,
                Object handle) {
  return Forward(kPRunSetup,
                 {.kind = CallKind::kPRunSetup,
                  .feed_names = feeds,
                  .fetch_names = fetches,
                  .targets = targets,
                  .new_partial_run = handle},
                 status, self, feeds, fetches, targets, handle);
}

void* PRun(void* status, void* self, Object handle, Vector feeds, Vector fetches, Vector outputs) {
  return Forward(kPRun,
                 {.kind = CallKind::kPRun,
                  .partial_run = handle,
                  .named_feeds = feeds,
                  .fetch_names = fetches,
                  .outputs = outputs},
                 status, self, handle, feeds, fetches, outputs);
}

void* ListDevices(void* status, void* self, Vector devices) {
  return Forward(kListDevices, {.kind = CallKind::kListDevices, .devices = devices}, status, self,
                 devices);
}

void* MakeCallable(void* status, void* self, Object options, const int64_t* handle) {
  return Forward(
      kMakeCallable,
      {.kind = CallKind::kMakeCallable, .callable_options = options, .new_callable = handle},
      status, self, options, handle);
}

template <Method kMethod, typename... Pool>
void* RunCallable(void* status, void* self, int64_t handle, Vector feeds, Vector outputs,
                  Object metadata, Pool... pool) {
  return Forward(kMethod,
                 {.kind = CallKind::kRunCallable,
                  .callable = &handle,
                  .feeds = feeds,
                  .outputs = outputs,
                  .run_metadata = metadata},
                 status, self, handle, feeds, outputs, metadata, pool...);
}

void* ReleaseCallable(void* status, void* self, int64_t handle) {
  return Forward(kReleaseCallable, {.kind = CallKind::kReleaseCallable, .callable = &handle},
                 status, self, handle);
}

// Null for a method that is left alone.
void* WrapperFor(Method method) {
  const auto address = [](auto* function) { return reinterpret_cast<void*>(function); };
  switch (method) {
    case kDestroy:
      return address(&Destroy<kDestroy>);
    case kDelete:
      return address(&Destroy<kDelete>);
    case kCreate:
      return address(&AddGraph<kCreate, CallKind::kCreate>);
    case kCreateMoved:
      return address(&AddGraph<kCreateMoved, CallKind::kCreate>);
    case kExtend:
      return address(&AddGraph<kExtend, CallKind::kExtend>);
    case kExtendMoved:
      return address(&AddGraph<kExtendMoved, CallKind::kExtend>);
    case kCreateWithOptions:
      return address(&AddGraphWithOptions<kCreateWithOptions, CallKind::kCreate>);
    case kCreateMovedWithOptions:
      return address(&AddGraphWithOptions<kCreateMovedWithOptions, CallKind::kCreate>);
    case kExtendWithOptions:
      return address(&AddGraphWithOptions<kExtendWithOptions, CallKind::kExtend>);
    case kExtendMovedWithOptions:
      return address(&AddGraphWithOptions<kExtendMovedWithOptions, CallKind::kExtend>);
    case kRun:
      return address(&Run);
    case kRunWithOptions:
      return address(&RunWithOptions<kRunWithOptions>);
    case kRunOnPool:
      return address(&RunWithOptions<kRunOnPool, Object>);
    case kPRunSetup:
      return address(&PRunSetup);
    case kPRun:
      return address(&PRun);
    case kListDevices:
      return address(&ListDevices);
    case kClose:
      return address(&Plain<kClose, CallKind::kClose>);
    case kCloseWithOptions:
      return address(&CloseWithOptions);
    case kMakeCallable:
      return address(&MakeCallable);
    case kRunCallable:
      return address(&RunCallable<kRunCallable>);
    case kRunCallableOnPool:
      return address(&RunCallable<kRunCallableOnPool, Object>);
    case kReleaseCallable:
      return address(&ReleaseCallable);
    case kFinalize:
      return address(&Plain<kFinalize, CallKind::kFinalize>);
    case kLocalDeviceManager:
      break;
  }
  return nullptr;
}

PatchedTable* TableFor(const abi::Layout& layout, const void* session) {
  void* const* source = abi::VirtualTable(session);
  for (PatchedTable* table = tables; table != nullptr; table = table->next) {
    if (table->source == source) return table;
  }
  if (!MatchesLayout(layout, session)) return nullptr;
  auto* table = new (std::nothrow) PatchedTable{tables, source, {}, {source[-2], source[-1]}, {}};
  if (table == nullptr) return nullptr;
  for (size_t slot = 0; const Method method : layout.methods) {
    void* wrapper = WrapperFor(method);
    table->originals[static_cast<size_t>(method)] = source[slot];
    table->slots[slot] = wrapper != nullptr ? wrapper : source[slot];
    ++slot;
  }
  while (!tables.compare_exchange_weak(table->next, table)) {
  }
  return table;
}

}  // namespace

void PatchSession(void* session) noexcept {
  if (PatchedTable* table = TableFor(FindHost()->layout, session)) {
    *static_cast<void**>(session) = table->slots.data();
  } else {
    ReportMissed("a session of an unknown class was not recorded");
  }
}

}  // namespace tfreplay::hook
