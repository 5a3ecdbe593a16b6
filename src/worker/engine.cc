#include "worker/engine.h"

#include <algorithm>

#include "abi/kernel_failures.h"
#include "base/clock.h"
#include "core/epoch.h"
#include "core/op_names.h"
#include "worker/burst.h"
#include "worker/memory_meter.h"

namespace tfreplay::worker {

Engine::Live Engine::Find(CallId session) {
  const std::lock_guard lock(mutex_);
  const auto found = sessions_.find(session);
  return found != sessions_.end() ? found->second : Live{};
}

std::function<RuntimeReply()> Engine::Bind(RuntimeCall call) {
  Live live = Find(call.request.session);
  auto handles =
      live.context ? live.context->HandlesFor(call.request) : std::vector<abi::Eager::Handle>{};
  return [this, call = std::move(call), live = std::move(live),
          handles = std::move(handles)]() mutable {
    std::vector<Tensor> before = FetchRacing(call, live);
    RuntimeReply reply = call.burst
                             ? RunBurst(*call.burst, [&] { return RunOnce(call, live, handles); })
                             : RunOnce(call, live, std::move(handles));
    reply.before_call = std::move(before);
    reply.after_call = FetchRacing(call, live);
    reply.peak_bytes = memory_meter::PeakBytes();
    reply.ran_xla_cluster = notes_xla_clusters_ && ran_xla_cluster_.exchange(false);
    return reply;
  };
}

// A fetch of a reference variable shares its memory, which the call is about to change.
std::vector<Tensor> Engine::FetchRacing(const RuntimeCall& call, const Live& live) {
  if (call.racing_fetches.empty() || call.burst || !live.session) return {};
  const RuntimeCall fetch{.request = {.kind = CallKind::kRun, .fetch_names = call.racing_fetches}};
  std::vector<Tensor> values = Run(fetch, live, {}).outputs;
  for (Tensor& value : values) {
    if (value.has_value())
      value = {value.dtype(), value.shape(), Bytes::Own(std::string(value.bytes()))};
  }
  return values;
}

RuntimeReply Engine::RunOnce(const RuntimeCall& call, const Live& live,
                             std::vector<abi::Eager::Handle> handles) {
  const Request& request = call.request;
  const bool is_direct =
      request.kind != CallKind::kExecute || std::ranges::none_of(request.targets, DrivesPipeline);
  abi::MakeKernelsAs(is_direct ? abi::Maker::kDirectCall : abi::Maker::kIndirectCall);
  if (call.supply) supplier_.Open(call.id, *call.supply);
  if (!call.ordered_nodes.empty()) order_keeper_.Expect(call.ordered_nodes);
  // A burst is there to be timed, and its runs may overlap.
  const bool has_order = !call.kernel_order.empty() && !call.burst;
  if (has_order) order_keeper_.Open(call.id, call.kernel_order);
  if (call.times_kernels) timer_.Open(Number(call.id));
  if (taps_) taps_->Open(call.id, call.is_watched, __builtin_frame_address(0));
  RuntimeReply reply{.id = call.id, .start_ns = EpochNs()};
  const uint64_t earlier_failures = abi::FailureCount();
  const int64_t start = MonotonicNs();
  reply.response = Run(call, live, std::move(handles));
  reply.duration_ns = MonotonicNs() - start;
  reply.response.rival_errors = abi::TakeRivalErrors(reply.response.status, earlier_failures);
  if (has_order && order_keeper_.Close(call.id)) reply.response.kernel_order = call.kernel_order;
  if (taps_) taps_->Close(call.id);
  if (call.times_kernels) reply.response.run_metadata = timer_.Close(Number(call.id));
  if (call.supply) reply.supply_use = supplier_.Close(call.id);
  return reply;
}

bool Engine::Observes(std::string_view op) const noexcept {
  return times_kernels_ || taps_ || RunsXlaCluster(op);
}

void Engine::Starts(const std::shared_ptr<const abi::KernelNode>& kernel,
                    const abi::KernelContext& context) noexcept {
  if (RunsXlaCluster(kernel->op)) ran_xla_cluster_ = true;
  if (!is_following_call()) return;
  if (const auto node = taps_ ? AsRunningNode(kernel) : nullptr) taps_->Starts(node, context);
}

void Engine::Ran(const std::shared_ptr<const abi::KernelNode>& kernel,
                 const abi::KernelContext& context, int64_t start_ns) noexcept {
  const auto node = is_following_call() ? AsRunningNode(kernel) : nullptr;
  if (!node) return;
  if (taps_) taps_->Ran(node, context);
  if (timer_.is_open())
    timer_.Add(0, {node, start_ns, EpochNs(), context.OutputTypes(), memory_meter::BytesInUse()});
}

Response Engine::Run(const RuntimeCall& call, const Live& live,
                     std::vector<abi::Eager::Handle> handles) {
  const Request& request = call.request;
  try {
    if (request.kind == CallKind::kNewSession || request.kind == CallKind::kReset)
      return NewSessionOrReset(call.id, request);
    if (request.kind == CallKind::kNewContext) return NewContext(call.id, request);
    if (live.context) return live.context->Execute(request, std::move(handles));
    if (!live.session) return {{Code::kFailedPrecondition, "The session does not exist"}};
    const auto tf32 = request.switches.find(kTf32);
    if (set_tf32_ != nullptr && CarriesTf32(request.kind))
      set_tf32_(tf32 == request.switches.end() || tf32->second);
    return live.session->Execute(call.id, request);
  } catch (const Error& error) {
    return {{Code::kInvalidArgument, error.what()}};
  } catch (const std::bad_alloc&) {
    return {{Code::kResourceExhausted, "Out of memory"}};
  }
}

void Engine::Release(const ReleaseHandles& release) {
  if (const Live live = Find(release.session); live.context) live.context->Release(release.handles);
}

std::shared_ptr<void> Engine::Forget(CallId session) {
  const std::lock_guard lock(mutex_);
  auto entry = sessions_.extract(session);
  return entry ? std::make_shared<Live>(std::move(entry.mapped())) : nullptr;
}

Response Engine::NewContext(CallId id, const Request& request) {
  if (!eager_) return {{Code::kUnimplemented, "This TensorFlow cannot run recorded eager calls"}};
  const abi::EagerApi& eager = eager_->api();
  const auto status = NewStatus(api_);
  const auto options = Own(eager.new_options(), eager.delete_options);
  eager.set_config(options.get(), request.config.data(), request.config.size(), status.get());
  abi::TfContext* made =
      api_.get_code(status.get()) == 0 ? eager.new_context(options.get(), status.get()) : nullptr;
  Response response{ReadStatus(api_, status.get())};
  if (made == nullptr) return response;
  response.devices = eager_->Devices(made);
  const std::lock_guard lock(mutex_);
  sessions_[id].context = std::make_shared<LiveContext>(api_, *eager_, made);
  sessions_[id].context->SetSwitches(request.switches, status.get());
  return response;
}

Response Engine::NewSessionOrReset(CallId id, const Request& request) {
  const auto status = NewStatus(api_);
  const auto options = Own(api_.new_session_options(), api_.delete_session_options);
  api_.set_target(options.get(), request.target.c_str());
  api_.set_config(options.get(), request.config.data(), request.config.size(), status.get());
  if (Status parsed = ReadStatus(api_, status.get()); !parsed.ok()) return {std::move(parsed)};

  if (request.kind == CallKind::kReset) {
    api_.reset(options.get(), abi::CStrings(request.targets).data(),
               static_cast<int>(request.targets.size()), status.get());
    return {ReadStatus(api_, status.get())};
  }
  abi::TfSession* made = api_.new_session(options.get(), status.get());
  Response response{ReadStatus(api_, status.get())};
  if (!response.status.ok()) return response;
  auto session = std::make_shared<LiveSession>(api_, layout_, made);
  if (request.target.empty()) response.devices = ListDevices(api_, made).devices;
  const std::lock_guard lock(mutex_);
  sessions_[id].session = std::move(session);
  return response;
}

}  // namespace tfreplay::worker
