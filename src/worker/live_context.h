// A LiveContext owns one eager context in the worker's TensorFlow, and the handles that its calls
// have made. Thread-safe.
#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "abi/eager_api.h"
#include "tfreplay/call.h"
#include "worker/eager_program.h"

namespace tfreplay::worker {

class LiveContext {
 public:
  // Takes ownership of `context`.
  LiveContext(const abi::CApi& api, const abi::Eager& eager, abi::TfContext* context)
      : api_(api), eager_(eager), context_(context, eager.api().delete_context) {}

  // For each feed, the handle that it names, or null. Taking them early keeps a later release from
  // overtaking the call.
  std::vector<abi::Eager::Handle> HandlesFor(const Request& request);
  Response Execute(const Request& request, std::vector<abi::Eager::Handle> inputs);
  void Release(const std::vector<HandleId>& handles);
  void SetSwitches(const std::map<std::string, bool>& switches, abi::TfStatus* status);

 private:
  std::vector<abi::Eager::Handle> WithFeeds(const Request& request,
                                            std::vector<abi::Eager::Handle> inputs) const;
  std::shared_ptr<const EagerProgram> ProgramFor(const Request& request);
  Response RunOp(const Request& request, std::vector<abi::Eager::Handle> inputs);
  void AddFunctions(std::string_view graph, abi::TfStatus* status);
  void SetSwitch(const std::string& name, bool on, abi::TfStatus* status);

  const abi::CApi& api_;
  const abi::Eager& eager_;
  const abi::Setter set_tf32_ = abi::FindTf32Setter(api_.library);
  std::atomic<bool> uses_tf32_ = true;
  std::shared_ptr<abi::TfContext> context_;  // Before the handles, which must go first.
  std::mutex mutex_;
  std::unordered_map<HandleId, abi::Eager::Handle> handles_;
  std::list<std::shared_ptr<const EagerProgram>> programs_;  // The latest first.
};

}  // namespace tfreplay::worker
