#include "tfreplay/session.h"

#include <fmt/core.h>

#include "calls/signatures.h"
#include "proto/config.pb.h"
#include "runtime/self_recorder.h"
#include "runtime/settings.h"
#include "runtime/worker.h"

namespace tfreplay {
namespace {

constexpr CallId kSession{1};

Seconds TimeoutIn(const std::string& run_options) {
  tf::RunOptions options;
  return Seconds(options.ParseFromString(run_options)
                     ? static_cast<double>(options.timeout_in_ms()) / 1000
                     : 0);
}

Request RunRequest(CallKind kind, const NamedTensors& feeds,
                   const std::vector<std::string>& fetches) {
  Request request{.kind = kind, .fetch_names = fetches};
  for (const auto& [name, tensor] : feeds) {
    request.feed_names.push_back(name);
    request.feeds.push_back(tensor);
  }
  return request;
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
      : options_(options), settings_(options.setup.settings) {
    options_.config = settings_.ApplyToConfig(options.config);
    WorkerOptions worker{.installation = FindInstallation(options.setup.tensorflow),
                         .verbose = options.setup.verbose};
    settings_.ApplyTo(worker.environment);
    if (options.confine_to) {
      worker.scratch = &scratch_.emplace();
      worker.readable = *options.confine_to;
    }
    worker_.emplace(worker);
    if (options.record_to.empty()) return;
    const Overwrite overwrite =
        options.overwrite_recording ? Overwrite::kAllow : Overwrite::kRefuse;
    recorder_.emplace(OutputFile::Create(options.record_to, overwrite), worker_->info(),
                      worker.environment);
  }

  [[nodiscard]] const ipc::Ready& info() const { return worker_->info(); }

  Request WithOptions(CallKind kind) const {
    return {.kind = kind, .target = options_.target, .config = options_.config};
  }

  // `limit` replaces the session's timeout, if it is positive.
  Result Call(Request request, Seconds limit = Seconds(0)) {
    if (request.kind != CallKind::kNewSession && request.kind != CallKind::kReset)
      request.session = kSession;
    settings_.ApplyToGraph(request.graph);
    std::unique_lock lock(mutex_);
    if (closed_ && request.kind != CallKind::kClose)
      return {.response = {{Code::kCancelled, "Session has been closed."}}};
    if (const auto death = worker_->death())
      return {.response = {{Code::kAborted, death->description}}};
    const CallId id{++last_id_};
    if (recorder_) recorder_->Begin(id, request);  // Under the lock, so that numbers are in order.
    if (request.kind == CallKind::kMakeCallable) SpellOutCallable(request);
    if (limit <= Seconds(0)) limit = LimitFor(id, request);
    ++in_flight_;
    lock.unlock();

    Response response = Execute(id, std::move(request), limit);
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
        worker_->death() ? Status{} : Call({.kind = CallKind::kClose}, limit).response.status;

    lock.lock();
    idle_.wait_until(lock, deadline, [&] { return in_flight_ == 0; });
    worker_->KillAsHung();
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
  Response Execute(CallId id, Request request, Seconds limit) {
    worker_->Send(ipc::Call{id, false, std::move(request)}, limit);
    if (auto reply = worker_->Await(id, limit)) {
      if (recorder_) recorder_->End(id, reply->response);
      return std::move(reply->response);
    }
    const auto death = worker_->death();
    if (!death) {
      worker_->KillAsHung();
      return {
          {Code::kDeadlineExceeded,
           fmt::format("TensorFlow did not answer within {:g} s, and was stopped", limit.count())}};
    }
    const std::lock_guard lock(mutex_);
    if (closed_ && death->hung) return {{Code::kCancelled, "Session has been closed."}};
    return {{Code::kAborted, death->description}};
  }

  SessionOptions options_;
  const Settings settings_;
  std::optional<ScratchFolder> scratch_;
  std::optional<Worker> worker_;
  std::optional<SelfRecorder> recorder_;

  std::mutex close_mutex_;
  std::mutex mutex_;
  std::condition_variable idle_;
  uint64_t last_id_ = 0;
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
    Settings(options.setup.settings).CheckDevices(response.devices);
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
  Request request{.kind = CallKind::kMakeCallable, .callable_options = callable_options};
  const auto result = NeedsUnknownLayout(impl_->info(), request)
                          ? Impl::Result{.response = {{Code::kUnimplemented, kNoTensorConnections}}}
                          : impl_->Call(std::move(request));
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

const std::string& Session::tensorflow_version() const { return impl_->info().version; }

}  // namespace tfreplay
