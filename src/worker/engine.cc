#include "worker/engine.h"

namespace tfreplay::worker {

std::function<Response()> Engine::Bind(CallId id, Request request) {
  const std::lock_guard lock(mutex_);
  const auto found = sessions_.find(request.session);
  auto session = found != sessions_.end() ? found->second : nullptr;
  return [this, id, session = std::move(session), request = std::move(request)]() -> Response {
    try {
      if (request.kind == CallKind::kNewSession || request.kind == CallKind::kReset) {
        return NewSessionOrReset(id, request);
      }
      if (!session) return {{Code::kFailedPrecondition, "The session does not exist"}};
      return session->Execute(id, request);
    } catch (const Error& error) {
      return {{Code::kInvalidArgument, error.what()}};
    } catch (const std::bad_alloc&) {
      return {{Code::kResourceExhausted, "Out of memory"}};
    }
  };
}

std::shared_ptr<LiveSession> Engine::Forget(CallId session) {
  const std::lock_guard lock(mutex_);
  auto entry = sessions_.extract(session);
  return entry ? std::move(entry.mapped()) : nullptr;
}

Response Engine::NewSessionOrReset(CallId id, const Request& request) {
  const auto status = NewStatus(api_);
  const auto options = Own(api_.new_session_options(), api_.delete_session_options);
  api_.set_target(options.get(), request.target.c_str());
  api_.set_config(options.get(), request.config.data(), request.config.size(), status.get());
  if (Status parsed = ReadStatus(api_, status.get()); !parsed.ok()) return {std::move(parsed)};

  if (request.kind == CallKind::kReset) {
    api_.reset(options.get(), CStrings(request.targets).data(),
               static_cast<int>(request.targets.size()), status.get());
    return {ReadStatus(api_, status.get())};
  }
  abi::TfSession* made = api_.new_session(options.get(), status.get());
  Response response{ReadStatus(api_, status.get())};
  if (!response.status.ok()) return response;
  auto session = std::make_shared<LiveSession>(api_, layout_, made);
  if (request.target.empty()) response.devices = ListDevices(api_, made).devices;
  const std::lock_guard lock(mutex_);
  sessions_[id] = std::move(session);
  return response;
}

}  // namespace tfreplay::worker
