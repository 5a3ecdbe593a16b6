#include "tfreplay/tracer_session.h"

#include <map>
#include <mutex>
#include <utility>

#include "calls/signatures.h"
#include "core/epoch.h"
#include "trace/trace_options.h"
#include "trace/tracer_timelines.h"

namespace tfreplay {
namespace {

Status CheckLevel(const std::string& run_options) {
  const TraceLevel level = TraceLevelOf(run_options);
  if (level == TraceLevel::kNone || level == TraceLevel::kFull) return {};
  return {Code::kInvalidArgument,
          "a TracerSession traces in full, and these RunOptions ask for another trace_level; leave "
          "it out, or use a plain Session"};
}

}  // namespace

class TracerSession::Writer {
 public:
  explicit Writer(const TracerOptions& options) : timelines_(options) {}

  void NameCallable(CallableHandle handle, std::optional<std::string> name) {
    const std::lock_guard lock(mutex_);
    callables_.erase(handle.maker);
    if (name) callables_[handle.maker] = std::move(*name);
  }

  std::string NameOf(CallableHandle handle) {
    const std::lock_guard lock(mutex_);
    const auto found = callables_.find(handle.maker);
    return found != callables_.end() ? found->second : "";
  }

  // `run` fills in a RunMetadata.
  Status Trace(std::string name, std::string* run_metadata,
               const std::function<Status(std::string*)>& run) {
    std::string metadata;
    CallSpan span{.name = std::move(name), .start_ns = EpochNs()};
    Status status = run(&metadata);
    span.end_ns = EpochNs();
    if (status.ok()) timelines_.Write(span, metadata);
    if (run_metadata != nullptr) *run_metadata = std::move(metadata);
    return status;
  }

  std::mutex profiler;  // Held by the one run that is traced in full.

 private:
  TracerTimelines timelines_;
  std::mutex mutex_;
  std::map<CallId, std::string> callables_;
};

TracerSession::TracerSession(std::unique_ptr<Session> session, std::unique_ptr<Writer> writer)
    : Session(std::move(session)), writer_(std::move(writer)) {}

TracerSession::~TracerSession() = default;

Status TracerSession::New(const SessionOptions& options, const TracerOptions& tracing,
                          std::unique_ptr<Session>* session) {
  session->reset();
  try {
    auto writer = std::make_unique<Writer>(tracing);
    std::unique_ptr<Session> plain;
    if (Status status = Session::New(options, &plain); !status.ok()) return status;
    session->reset(new TracerSession(std::move(plain), std::move(writer)));
    return {};
  } catch (const std::exception& error) {
    return {Code::kInvalidArgument, error.what()};
  }
}

Status TracerSession::Run(const std::string& run_options, const NamedTensors& feeds,
                          const std::vector<std::string>& fetches,
                          const std::vector<std::string>& targets, std::vector<Tensor>* outputs,
                          std::string* run_metadata) {
  return writer_->Trace(
      DescribeCall(CallKind::kRun, {{}, fetches, targets, {}}), run_metadata,
      [&](std::string* metadata) {
        Status level = CheckLevel(run_options);
        if (outputs != nullptr) outputs->clear();
        if (!level.ok()) return level;
        const std::unique_lock profiler(writer_->profiler, std::try_to_lock);
        return Session::Run(
            WithTraceLevel(run_options, profiler ? TraceLevel::kFull : TraceLevel::kSoftware),
            feeds, fetches, targets, outputs, metadata);
      });
}

Status TracerSession::MakeCallable(const std::string& callable_options, CallableHandle* handle) {
  const std::string run_options = RunOptionsOf(callable_options);
  CallableHandle made;
  Status status = CheckLevel(run_options);
  if (status.ok())
    status = Session::MakeCallable(
        WithRunOptions(callable_options, WithTraceLevel(run_options, TraceLevel::kSoftware)),
        &made);
  if (status.ok()) {
    const CallBegin maker{
        .request = {.kind = CallKind::kMakeCallable, .callable_options = callable_options}};
    writer_->NameCallable(made, DescribeCall(CallKind::kRunCallable, Signatures().Of(maker)));
  }
  if (handle != nullptr) *handle = made;
  return status;
}

Status TracerSession::RunCallable(CallableHandle handle, const std::vector<Tensor>& feeds,
                                  std::vector<Tensor>* outputs, std::string* run_metadata) {
  return writer_->Trace(writer_->NameOf(handle), run_metadata, [&](std::string* metadata) {
    return Session::RunCallable(handle, feeds, outputs, metadata);
  });
}

Status TracerSession::ReleaseCallable(CallableHandle handle) {
  writer_->NameCallable(handle, std::nullopt);
  return Session::ReleaseCallable(handle);
}

}  // namespace tfreplay
