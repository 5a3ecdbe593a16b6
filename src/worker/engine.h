// The worker's TensorFlow and its sessions. Thread-safe.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "abi/c_api.h"
#include "abi/layout.h"
#include "worker/live_session.h"

namespace tfreplay::worker {

class Engine {
 public:
  explicit Engine(const abi::CApi& api) : api_(api), layout_(DetectLayout(api_)) {}

  [[nodiscard]] const abi::CApi& api() const { return api_; }
  [[nodiscard]] const abi::Layout& layout() const { return layout_; }

  // Returns the call, ready to run on any thread. It holds on to its session from now, so a
  // deletion that comes later in the stream cannot overtake it.
  std::function<Response()> Bind(CallId id, Request request);

  // The session is deleted once the result, and every call bound to it, is gone.
  std::shared_ptr<LiveSession> Forget(CallId session);

 private:
  Response NewSessionOrReset(CallId id, const Request& request);

  const abi::CApi api_;
  const abi::Layout layout_;
  std::mutex mutex_;
  std::map<CallId, std::shared_ptr<LiveSession>> sessions_;
};

}  // namespace tfreplay::worker
