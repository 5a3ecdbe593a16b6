#include "tfreplay/session.h"

#include <condition_variable>
#include <mutex>
#include <utility>

#include "calls/signatures.h"
#include "proto/config.pb.h"
#include "session/self_recorder.h"
#include "session/worker_session.h"

namespace tfreplay {
namespace {

Seconds TimeoutIn(const std::string& run_options) {
  tf::RunOptions options;
  return Seconds(options.ParseFromString(run_options)
                     ? static_cast<double>(options.timeout_in_ms()) / 1000
                     : 0);
}

template <typename Value>
void Give(Value* out, Value value) {
  if (out != nullptr) *out = std::move(value);
}

}  // namespace

class Session::Impl {
 public:
  struct Result {
    CallId id = CallId::kNone;  // None if the call failed.
    Response response;

    Status Deliver(std::vector<Tensor>* outputs, std::string* run_metadata) {
      Give(outputs, std::move(response.outputs));
      Give(run_metadata, std::move(response.run_metadata));
      return response.status;
    }
  };

  explicit Impl(const SessionOptions& options)
      : options_(options), worker_({options.setup, options.confine_to}) {
    if (options.record_to.empty()) return;
    const Overwrite overwrite =
        options.overwrite_recording ? Overwrite::kAllow : Overwrite::kRefuse;
    recorder_.emplace(OutputFile::Create(options.record_to, overwrite), runtime().info(),
                      worker_.environment());
  }

  [[nodiscard]] Runtime& runtime() const { return worker_.runtime(); }
  [[nodiscard]] const Settings& settings() const { return worker_.settings(); }

  Request WithOptions(CallKind kind) const {
    return {.kind = kind, .target = options_.target, .config = options_.config};
  }

  // `limit` replaces the session's timeout, if it is positive.
  Result Call(Request request, Seconds limit = Seconds(0)) {
    if (const auto refusal = runtime().Refuses(request, Runtime::FileUse::kNone))
      return {.response = {{Code::kUnimplemented, refusal->message}}};
    std::unique_lock lock(mutex_);
    if (closed_ && request.kind != CallKind::kClose)
      return {.response = {{Code::kCancelled, "Session has been closed."}}};
    if (const auto death = runtime().death())
      return {.response = {{Code::kAborted, death->description}}};
    RuntimeCall call{.request = std::move(request)};
    worker_.Prepare(call);  // Under the lock, so that the recording's numbers are in order.
    const CallId id = call.id;
    if (recorder_) recorder_->Begin(id, call.request);
    if (call.request.kind == CallKind::kMakeCallable) SpellOutCallable(call.request);
    if (limit <= Seconds(0)) limit = LimitFor(id, call.request);
    ++in_flight_;
    lock.unlock();

    Response response = Execute(std::move(call), limit);
    lock.lock();
    --in_flight_;
    idle_.notify_all();
    return {response.status.ok() ? id : CallId::kNone, std::move(response)};
  }

  Status Close(Seconds limit) {
    const std::lock_guard one_at_a_time(close_mutex_);
    std::unique_lock lock(mutex_);
    if (std::exchange(closed_, true)) return {};
    lock.unlock();
    if (limit <= Seconds(0)) limit = Seconds(options_.close_timeout_seconds);
    const auto deadline = After(limit);
    const Status status =
        runtime().death() ? Status{} : Call({.kind = CallKind::kClose}, limit).response.status;

    lock.lock();
    idle_.wait_until(lock, deadline, [&] { return in_flight_ == 0; });
    runtime().KillAsHung();
    idle_.wait(lock, [&] { return in_flight_ == 0; });
    const Status recorded = recorder_ ? recorder_->Finish() : Status{};
    return recorded.ok() ? status : recorded;
  }

 private:
  // TensorFlow's own timeout gets the time to act first. The caller holds the lock.
  Seconds LimitFor(CallId id, const Request& request) {
    constexpr Seconds kMargin{5};
    Seconds own = request.run_options ? TimeoutIn(*request.run_options) : Seconds(0);
    if (request.kind == CallKind::kMakeCallable && own > Seconds(0)) callable_timeouts_[id] = own;
    if (const auto found = callable_timeouts_.find(request.handle);
        found != callable_timeouts_.end())
      own = found->second;
    return std::max(Seconds(options_.timeout_seconds), own > Seconds(0) ? own + kMargin : own);
  }

  // A call that TensorFlow never answered stays unfinished in the recording, so that a replay
  // repeats the crash or the hang.
  Response Execute(RuntimeCall call, Seconds limit) {
    RuntimeReply reply = worker_.Run(std::move(call), limit);
    if (reply.id != CallId::kNone) {
      if (recorder_) recorder_->End(reply.id, reply.response);
    } else if (reply.response.status.code == Code::kAborted && runtime().death()->hung) {
      const std::lock_guard lock(mutex_);
      if (closed_) return {{Code::kCancelled, "Session has been closed."}};
    }
    return std::move(reply.response);
  }

  const SessionOptions options_;
  WorkerSession worker_;
  std::optional<SelfRecorder> recorder_;

  std::mutex close_mutex_;
  std::mutex mutex_;
  std::condition_variable idle_;
  int in_flight_ = 0;
  bool closed_ = false;
  std::map<CallId, Seconds> callable_timeouts_;
};

Session::Session(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Session::Session(std::unique_ptr<Session> other) : impl_(std::move(other->impl_)) {}

Session::~Session() {
  if (impl_) Close();
}

Status Session::New(const SessionOptions& options, std::unique_ptr<Session>* session) {
  session->reset();
  try {
    std::unique_ptr<Session> made(new Session(std::make_unique<Impl>(options)));
    const Response response =
        made->impl_->Call(made->impl_->WithOptions(CallKind::kNewSession)).response;
    made->impl_->settings().CheckDevices(response.devices);
    if (response.status.ok()) *session = std::move(made);
    return response.status;
  } catch (const std::exception& error) {
    return {Code::kInvalidArgument, error.what()};
  }
}

Status Session::Create(const std::string& graph_def) { return Create("", graph_def); }
Status Session::Extend(const std::string& graph_def) { return Extend("", graph_def); }
Status Session::Close() { return Close(""); }

Status Session::Create(const std::string& run_options, const std::string& graph_def) {
  return impl_->Call({.kind = CallKind::kCreate, .graph = graph_def}, TimeoutIn(run_options))
      .response.status;
}

Status Session::Extend(const std::string& run_options, const std::string& graph_def) {
  return impl_->Call({.kind = CallKind::kExtend, .graph = graph_def}, TimeoutIn(run_options))
      .response.status;
}

Status Session::Close(const std::string& run_options) {
  return impl_->Close(TimeoutIn(run_options));
}

Status Session::Run(const NamedTensors& feeds, const std::vector<std::string>& fetches,
                    const std::vector<std::string>& targets, std::vector<Tensor>* outputs) {
  return Run("", feeds, fetches, targets, outputs, nullptr);
}

Status Session::Run(const std::string& run_options, const NamedTensors& feeds,
                    const std::vector<std::string>& fetches,
                    const std::vector<std::string>& targets, std::vector<Tensor>* outputs,
                    std::string* run_metadata) {
  Request request = RunRequest(CallKind::kRun, feeds, fetches);
  request.targets = targets;
  if (!run_options.empty()) request.run_options = run_options;
  request.wants_metadata = run_metadata != nullptr;
  return impl_->Call(std::move(request)).Deliver(outputs, run_metadata);
}

Status Session::PRunSetup(const std::vector<std::string>& feeds,
                          const std::vector<std::string>& fetches,
                          const std::vector<std::string>& targets, PartialRunHandle* handle) {
  const auto result = impl_->Call({.kind = CallKind::kPRunSetup,
                                   .feed_names = feeds,
                                   .fetch_names = fetches,
                                   .targets = targets});
  Give(handle, {result.id});
  return result.response.status;
}

Status Session::PRun(PartialRunHandle handle, const NamedTensors& feeds,
                     const std::vector<std::string>& fetches, std::vector<Tensor>* outputs) {
  Request request = RunRequest(CallKind::kPRun, feeds, fetches);
  request.handle = handle.maker;
  return impl_->Call(std::move(request)).Deliver(outputs, nullptr);
}

Status Session::MakeCallable(const std::string& callable_options, CallableHandle* handle) {
  const auto result =
      impl_->Call({.kind = CallKind::kMakeCallable, .callable_options = callable_options});
  Give(handle, {result.id});
  return result.response.status;
}

Status Session::RunCallable(CallableHandle handle, const std::vector<Tensor>& feeds,
                            std::vector<Tensor>* outputs, std::string* run_metadata) {
  return impl_
      ->Call({.kind = CallKind::kRunCallable,
              .handle = handle.maker,
              .feeds = feeds,
              .wants_metadata = run_metadata != nullptr})
      .Deliver(outputs, run_metadata);
}

Status Session::ReleaseCallable(CallableHandle handle) {
  return impl_->Call({.kind = CallKind::kReleaseCallable, .handle = handle.maker}).response.status;
}

Status Session::ListDevices(std::vector<Device>* devices) {
  auto result = impl_->Call({.kind = CallKind::kListDevices});
  Give(devices, std::move(result.response.devices));
  return result.response.status;
}

Status Session::Reset(const std::vector<std::string>& containers) {
  Request request = impl_->WithOptions(CallKind::kReset);
  request.targets = containers;
  return impl_->Call(std::move(request)).response.status;
}

const std::string& Session::tensorflow_version() const { return impl_->runtime().info().version; }

}  // namespace tfreplay
