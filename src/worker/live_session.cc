#include "worker/live_session.h"

#include "abi/tensor_array.h"

namespace tfreplay::worker {
namespace {

Response Invalid(std::string message) { return {{Code::kInvalidArgument, std::move(message)}}; }

int Size(const std::vector<std::string>& names) { return static_cast<int>(names.size()); }

}  // namespace

LiveSession::LiveSession(const abi::CApi& api, const abi::Layout& layout, abi::TfSession* session)
    : api_(api),
      layout_(layout),
      session_(session),
      native_(NativeMethods::Of(api, layout, session->session)) {}

LiveSession::~LiveSession() { api_.delete_session(session_, NewStatus(api_).get()); }

Response LiveSession::Execute(CallId id, const Request& request) {
  const auto status = NewStatus(api_);
  switch (request.kind) {
    case CallKind::kRun:
    case CallKind::kPRun:
      return Run(session_, request, request);
    case CallKind::kRunCallable:
      return RunCallable(request);
    case CallKind::kReleaseCallable:
      return ReleaseCallable(request.handle);
    case CallKind::kListDevices:
      return ListDevices(api_, session_);
    case CallKind::kCreate:
      if (native_) {
        native_->Create(request.graph, status.get());
        break;
      }
      [[fallthrough]];
    case CallKind::kExtend:
      api_.extend_graph(session_, request.graph.data(), request.graph.size(), status.get());
      break;
    case CallKind::kPRunSetup:
      SetUpPartialRun(id, request, status.get());
      break;
    case CallKind::kMakeCallable:
      MakeCallable(id, request, status.get());
      break;
    case CallKind::kClose:
      api_.close_session(session_, status.get());
      break;
    case CallKind::kFinalize:
      if (native_) native_->Finalize(status.get());
      break;
    default:
      return {{Code::kUnimplemented, "a session has no call of this kind"}};
  }
  return {ReadStatus(api_, status.get())};
}

void LiveSession::MakeCallable(CallId id, const Request& request, abi::TfStatus* status) {
  auto callable = std::make_shared<Callable>(Callable{.as_run = request});
  if (native_) callable->handle = native_->MakeCallable(request.callable_options, status);
  const std::lock_guard lock(mutex_);
  if (ReadStatus(api_, status).ok()) callables_[id] = std::move(callable);
}

Response LiveSession::RunCallable(const Request& request) {
  std::unique_lock lock(mutex_);
  const auto found = callables_.find(request.handle);
  if (found == callables_.end()) return Invalid("No such callable: it was released, or never made");
  const std::shared_ptr<const Callable> callable = found->second;
  lock.unlock();
  if (!native_) return Run(session_, callable->as_run, request);
  NativeMethods::CallableAsSession stand_in(*native_, callable->handle);
  return Run(stand_in.get(), callable->as_run, request);
}

Response LiveSession::ReleaseCallable(CallId id) {
  if (id == CallId::kNone) return Invalid("No such callable");
  std::unique_lock lock(mutex_);
  const auto released = callables_.extract(id);
  lock.unlock();
  // As in TensorFlow, releasing twice is no error.
  const auto status = NewStatus(api_);
  if (native_ && released) native_->ReleaseCallable(released.mapped()->handle, status.get());
  return {ReadStatus(api_, status.get())};
}

void LiveSession::SetUpPartialRun(CallId id, const Request& request, abi::TfStatus* status) {
  const char* handle = nullptr;
  api_.prun_setup(session_, abi::CStrings(request.feed_names).data(), Size(request.feed_names),
                  abi::CStrings(request.fetch_names).data(), Size(request.fetch_names),
                  abi::CStrings(request.targets).data(), Size(request.targets), &handle, status);
  if (!ReadStatus(api_, status).ok()) return;
  const std::lock_guard lock(mutex_);
  partial_runs_[id] = handle;
  api_.delete_prun_handle(handle);
}

std::string LiveSession::PartialRunHandle(CallId id) {
  const std::lock_guard lock(mutex_);
  const auto found = partial_runs_.find(id);
  return found != partial_runs_.end() ? found->second : "unknown";
}

Response LiveSession::Run(abi::TfSession* session, const Request& names, const Request& values) {
  if (names.feed_names.size() != values.feeds.size()) {
    return Invalid("Expected " + std::to_string(names.feed_names.size()) +
                   " feed tensors, but got " + std::to_string(values.feeds.size()));
  }
  abi::TensorArray feeds(api_, layout_, values.feeds);
  abi::TensorArray outputs(api_, layout_, names.fetch_names.size());
  auto feed_names = abi::CStrings(names.feed_names);
  auto fetch_names = abi::CStrings(names.fetch_names);
  const auto status = NewStatus(api_);
  const auto metadata =
      Own(values.wants_metadata ? api_.new_buffer() : nullptr, api_.delete_buffer);
  if (names.kind == CallKind::kPRun) {
    api_.prun(session, PartialRunHandle(names.handle).c_str(), feed_names.data(), feeds.data(),
              feeds.size(), fetch_names.data(), outputs.data(), outputs.size(), nullptr, 0,
              status.get());
  } else {
    abi::TfBuffer options;
    if (names.run_options) options = {names.run_options->data(), names.run_options->size()};
    api_.run(session, names.run_options ? &options : nullptr, feed_names.data(), feeds.data(),
             feeds.size(), fetch_names.data(), outputs.data(), outputs.size(),
             abi::CStrings(names.targets).data(), Size(names.targets), metadata.get(),
             status.get());
  }
  Response response{ReadStatus(api_, status.get())};
  if (!response.status.ok()) return response;
  response.outputs = outputs.Release();
  if (metadata && metadata->length > 0) {
    response.run_metadata.assign(static_cast<const char*>(metadata->data), metadata->length);
  }
  return response;
}

}  // namespace tfreplay::worker
