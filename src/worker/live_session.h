// A LiveSession owns one session in the worker's TensorFlow, with its callables and partial runs.
// Thread-safe.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "abi/c_api.h"
#include "abi/layout.h"
#include "worker/native_methods.h"

namespace tfreplay::worker {

class LiveSession {
 public:
  // Takes ownership of `session`.
  LiveSession(const abi::CApi& api, const abi::Layout& layout, abi::TfSession* session);
  LiveSession(const LiveSession&) = delete;
  LiveSession& operator=(const LiveSession&) = delete;
  ~LiveSession();

  // A MakeCallable request also spells out its options in the fields of a Run.
  Response Execute(CallId id, const Request& request);

 private:
  struct Callable {
    int64_t handle = -1;
    Request as_run;
  };

  void MakeCallable(CallId id, const Request& request, abi::TfStatus* status);
  Response RunCallable(const Request& request);
  Response ReleaseCallable(CallId id);
  void SetUpPartialRun(CallId id, const Request& request, abi::TfStatus* status);
  // `names` says what to feed and fetch; `values` holds the feeds.
  Response Run(abi::TfSession* session, const Request& names, const Request& values);
  std::string PartialRunHandle(CallId id);

  const abi::CApi& api_;
  const abi::Layout& layout_;
  abi::TfSession* session_;
  // Without these, Create becomes Extend and a callable becomes Run.
  std::optional<NativeMethods> native_;

  std::mutex mutex_;
  std::map<CallId, std::shared_ptr<const Callable>> callables_;
  std::map<CallId, std::string> partial_runs_;
};

}  // namespace tfreplay::worker
