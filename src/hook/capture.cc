#include "hook/capture.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <utility>

#include "abi/kernel_failures.h"
#include "core/proto_fields.h"
#include "hook/bundler.h"
#include "hook/connection.h"
#include "hook/eager_capture.h"
#include "hook/host.h"
#include "hook/race_log.h"
#include "hook/sampling.h"
#include "hook/session_reader.h"
#include "hook/session_variables.h"
#include "hook/termination.h"

namespace tfreplay::hook {
namespace {

// Identifies the call that this thread is in, by its output vector or else its session.
// TensorFlow's overloads call each other with the same identity, and only the outermost is
// recorded. A call from inside a py_func has another identity, and is recorded too.
thread_local const void* current_call = nullptr;

// Set once any callable feeds or fetches device memory, which would crash us if read. From then
// on the tensors of all callables stay opaque: that is rare enough not to keep a table.
std::atomic<bool> callables_use_device_memory{false};

// Whether a serialised CallableOptions feeds or fetches on any device but a CPU.
bool UsesDeviceMemory(std::string_view options) {
  constexpr uint32_t kFeedDevices = 6;
  constexpr uint32_t kFetchDevices = 7;
  for (const uint32_t number : {kFeedDevices, kFetchDevices}) {
    for (const std::string_view entry : RepeatedField(options, number)) {
      const std::string_view device = entry.substr(entry.rfind('/') + 1);
      if (!device.starts_with("device:CPU:") && !device.starts_with("cpu:")) return true;
    }
  }
  return false;
}

std::vector<Tensor> ReadTensors(const Host& host, CallKind kind, const abi::RawVector& objects) {
  const bool opaque = kind == CallKind::kRunCallable && callables_use_device_memory;
  std::vector<Tensor> tensors;
  tensors.reserve((objects.last - objects.first) / abi::kTensorSize);
  for (const char* object : objects.Elements(abi::kTensorSize)) {
    tensors.push_back(opaque ? host.tensors.ReadType(object) : host.tensors.Read(object));
  }
  return tensors;
}

std::vector<Tensor> ReadFeeds(const Host& host, const Arguments& from) {
  if (from.feeds != nullptr) return ReadTensors(host, from.kind, *from.feeds);
  std::vector<Tensor> feeds;
  if (from.named_feeds == nullptr) return feeds;
  const size_t name_size = host.layout.string_size();
  for (const char* pair : from.named_feeds->Elements(name_size + abi::kTensorSize))
    feeds.push_back(host.tensors.Read(pair + name_size));
  return feeds;
}

std::string_view TargetOf(const Host& host, const void* session_options) {
  return abi::ReadString(host.layout,
                         static_cast<const char*>(session_options) + abi::kSessionTargetOffset);
}

Request ReadRequest(const Host& host, const Arguments& from) {
  const abi::Layout& layout = host.layout;
  Request request{.kind = from.kind, .wants_metadata = from.run_metadata != nullptr};
  if (from.session_options != nullptr) {
    request.target = TargetOf(host, from.session_options);
    request.config = host.config.Serialise(static_cast<const char*>(from.session_options) +
                                           abi::kSessionTargetOffset + layout.string_size());
  }
  if (CarriesTf32(from.kind) && host.uses_tf32 != nullptr && !host.uses_tf32())
    request.switches[kTf32] = false;
  if (from.graph != nullptr) request.graph = host.graph_def.Serialise(from.graph);
  if (from.run_options != nullptr)
    request.run_options = host.run_options.Serialise(from.run_options);
  if (from.callable_options != nullptr) {
    request.callable_options = host.callable_options.Serialise(from.callable_options);
    if (UsesDeviceMemory(request.callable_options)) callables_use_device_memory = true;
  }
  if (from.feed_names != nullptr) request.feed_names = ReadStrings(layout, *from.feed_names);
  if (from.fetch_names != nullptr) request.fetch_names = ReadStrings(layout, *from.fetch_names);
  if (from.targets != nullptr) request.targets = ReadStrings(layout, *from.targets);
  if (from.named_feeds != nullptr) {
    for (const char* pair : from.named_feeds->Elements(layout.string_size() + abi::kTensorSize))
      request.feed_names.emplace_back(ReadString(layout, pair));
  }
  request.feeds = ReadFeeds(host, from);
  return request;
}

std::string HandleText(const Host& host, const int64_t* callable, const void* partial_run) {
  if (callable != nullptr) return std::to_string(*callable);
  return partial_run != nullptr ? std::string(ReadString(host.layout, partial_run)) : "";
}

ipc::Ended ReadResult(const Host& host, const Arguments& from, const void* status) {
  // TF_Status and TF_DeviceList are plain boxes around the C++ objects, in every version, so the
  // C API reads them for us.
  ipc::Ended ended;
  Response& response = ended.response;
  response.status = ReadStatus(host.api, static_cast<const abi::TfStatus*>(status));
  if (!response.status.ok()) return ended;

  ended.new_handle = HandleText(host, from.new_callable, from.new_partial_run);
  if (from.outputs != nullptr) response.outputs = ReadTensors(host, from.kind, *from.outputs);
  if (from.run_metadata != nullptr)
    response.run_metadata = host.run_metadata.Serialise(from.run_metadata);
  if (from.devices != nullptr) {
    response.devices =
        ReadDevices(host.api, reinterpret_cast<const abi::TfDeviceList*>(from.devices));
  }
  if (from.new_session != nullptr) {
    ended.new_session = reinterpret_cast<uintptr_t>(*from.new_session);
    // Asking a remote session would contact its cluster, and create its graph.
    const bool is_local = TargetOf(host, from.session_options).empty();
    if (is_local) {
      abi::TfSession session{*from.new_session};
      response.devices = ListDevices(host.api, &session).devices;
    }
    FollowSession(*from.new_session, is_local ? SessionPlace::kLocal : SessionPlace::kCluster);
  }
  if (from.new_callable != nullptr) {
    NoteCallable(from.session, *from.new_callable,
                 host.callable_options.Serialise(from.callable_options));
  }
  return ended;
}

bool IsOpenToSampling(const Arguments& call) {
  if (!IsSampling() || (call.kind != CallKind::kRun && call.kind != CallKind::kRunCallable))
    return false;
  const Host& host = *FindHost();
  constexpr uint64_t kOddFactor = 0x100000001B3;
  uint64_t key = call.callable != nullptr ? *call.callable : UINT64_MAX;
  const auto add = [&](const abi::RawVector* names, size_t element_size) {
    if (names == nullptr) return;
    for (const char* name : names->Elements(element_size))
      key = key * kOddFactor + std::hash<std::string_view>()(ReadString(host.layout, name));
    key *= kOddFactor;
  };
  add(call.named_feeds, host.layout.string_size() + abi::kTensorSize);
  add(call.fetch_names, host.layout.string_size());
  add(call.targets, host.layout.string_size());
  return MayLeaveOut(call.session, key, call.callable, [&] { return ReadRequest(host, call); });
}

void Sample(const Arguments& call, SessionTicket& ticket) {
  if (!IsOpenToSampling(call)) return;
  if (IsInSample()) ticket.reserved_bytes = ReserveRoom(ReadFeeds(*FindHost(), call));
  if (ticket.reserved_bytes == 0) ticket.call = EnterLeftOutCall(&call);
}

void SendEnd(const SessionTicket& ticket, const Arguments& arguments, const void* status) {
  std::string order = arguments.session != nullptr ? EndRaceLog(ticket.call.sequence) : "";
  ipc::Ended ended = ReadResult(*FindHost(), arguments, status);
  if (!order.empty() && RunsGraph(arguments.kind)) ended.response.kernel_order = std::move(order);
  ended.response.rival_errors =
      abi::TakeRivalErrors(ended.response.status, ticket.call.earlier_failures);
  ended.sequence = ticket.call.sequence;
  const Code outcome = ended.response.status.code;
  Send(ended);
  ReleaseRoom(ticket.reserved_bytes, ended.response.outputs);
  SettleWrites();
  AfterSessionCall(arguments.session, arguments.kind, ticket.write, outcome);
}

}  // namespace

SessionTicket CaptureBegin(const Arguments& arguments) noexcept {
  const void* identity = arguments.outputs != nullptr ? arguments.outputs : arguments.session;
  SessionTicket ticket{.outer_call = std::exchange(current_call, identity)};
  if ((identity != nullptr && identity == ticket.outer_call) || IsReadingVariables()) return ticket;
  // CaptureEnd does not follow the making of an eager context.
  ticket.has_entered = arguments.kind != CallKind::kNewContext;
  if (ticket.has_entered) EnterTensorFlow();
  Guarded([&] { Sample(arguments, ticket); });
  if (ticket.call.sequence == kLeftOutSequence) return ticket;
  // The collector holds later calls back for as long as a stretch of eager code is unsettled.
  FlushEagerOps();
  Guarded([&] {
    const Host& host = *FindHost();
    Request request = ReadRequest(host, arguments);
    ticket.write = BeforeSessionCall(arguments.session, request, arguments.callable);
    auto races = RacesOfCall(arguments.session, request, arguments.callable, ticket.write);
    ticket.call =
        BeginCall(arguments.session, HandleText(host, arguments.callable, arguments.partial_run),
                  std::move(request), &arguments);
    if (arguments.session != nullptr) BeginRaceLog(ticket.call.sequence, std::move(races));
  });
  return ticket;
}

void CaptureEnd(const SessionTicket& ticket, const Arguments& arguments,
                const void* status) noexcept {
  current_call = ticket.outer_call;
  if (ticket.call.sequence != 0) {
    LeaveCall(ticket.call);
    if (ticket.call.sequence != kLeftOutSequence)
      Guarded([&] { SendEnd(ticket, arguments, status); });
  }
  if (ticket.has_entered) LeaveTensorFlow();
}

void CaptureDeletion(const void* session) noexcept {
  Guarded([&] {
    BeforeSessionEnds(session);
    Send(ipc::Deleted{reinterpret_cast<uintptr_t>(session)});
  });
}

}  // namespace tfreplay::hook
