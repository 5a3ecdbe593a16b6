#include "tfreplay/tracer_session.h"

#include <fcntl.h>
#include <unistd.h>

#include <fmt/core.h>
#include <map>
#include <mutex>
#include <utility>
#include "base/descriptor.h"
#include "base/text.h"
#include "calls/signatures.h"
#include "core/epoch.h"
#include "trace/chrome_trace.h"
#include "trace/trace_options.h"

namespace tfreplay {
namespace {

Status CheckLevel(const std::string& run_options) {
  const TraceLevel level = TraceLevelOf(run_options);
  if (level == TraceLevel::kNone || level == TraceLevel::kFull) return {};
  return {Code::kInvalidArgument,
          "a TracerSession traces in full, and these RunOptions ask for another trace_level; leave "
          "it out, or use a plain Session"};
}

fs::path MakeFolder(const fs::path& folder) {
  std::error_code error;
  if (fs::exists(folder, error) && !fs::is_directory(folder, error))
    throw Error(folder.string() + " is a file; name a folder as output_directory");
  fs::create_directories(folder, error);
  if (error)
    throw Error(fmt::format("cannot make {}: {}; name another output_directory", folder.native(),
                            error.message()));
  return folder;
}

void WarnOnStandardError(const std::string& text) {
  WriteAll(STDERR_FILENO, "tfreplay: warning: " + Printable(text) + "\n");
}

}  // namespace

class TracerSession::Writer {
 public:
  explicit Writer(const TracerOptions& options)
      : each_time_(options.each_time), warn_(options.warn ? options.warn : WarnOnStandardError) {
    const std::string& name = options.output_file_name;
    if (name.empty() || name.find_first_of({'/', '\0'}) != std::string::npos)
      throw Error("output_file_name must be a name without folders; put those in output_directory");
    // Absolute, since the program may change its working folder.
    path_ = MakeFolder(fs::current_path() / options.output_directory) /
            (name.ends_with(".json") ? name : name + ".json");
    if (each_time_)
      warn_(fmt::format("each run writes a trace to {}, which can fill the disk",
                        path_.parent_path().native()));
  }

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
    if (status.ok()) Write(span, metadata);
    if (run_metadata != nullptr) *run_metadata = std::move(metadata);
    return status;
  }

  std::mutex profiler;  // Held by the one run that is traced in full.

 private:
  void Write(CallSpan span, const std::string& metadata) {
    std::unique_lock lock(mutex_);
    span.id = CallId{++runs_};
    fs::path reserved;
    try {
      if (each_time_) reserved = Reserve();
      ChromeTrace trace(each_time_ ? reserved : path_, Overwrite::kAllow, {});
      trace.Add(StepTrace::Parse(metadata, StepTrace::Keep::kTimes), span);
      trace.Finish();
      is_failing_ = false;
    } catch (const std::exception& error) {
      if (!reserved.empty()) unlink(reserved.c_str());
      if (std::exchange(is_failing_, true)) return;
      lock.unlock();
      warn_(std::string("a trace was lost: ") + error.what());
    }
  }

  // Making the file keeps other sessions and processes from taking its name.
  fs::path Reserve() {
    while (true) {
      fs::path path = NumberedPath(path_, next_number_++);
      if (Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)))
        return path;
      if (errno != EEXIST) ThrowSystemError("cannot write " + path.string());
    }
  }

  const bool each_time_;
  const std::function<void(const std::string&)> warn_;
  fs::path path_;

  std::mutex mutex_;
  std::map<CallId, std::string> callables_;
  uint64_t runs_ = 0;
  uint64_t next_number_ = 0;
  bool is_failing_ = false;  // One warning serves a row of failures.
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
