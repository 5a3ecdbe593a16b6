#include "hook/eager_context.h"

#include "hook/host.h"
#include "hook/per_process.h"

namespace tfreplay::hook {
namespace {

struct Contexts {
  std::mutex mutex;
  std::map<abi::TfContext*, std::shared_ptr<EagerContext>> known;
};

}  // namespace

std::shared_ptr<EagerContext> AddContext(abi::TfContext* pointer) {
  const Host& host = *FindHost();
  auto made = std::make_shared<EagerContext>(pointer);
  // The recorded environment already has the initial value, so only a change is recorded.
  made->is_deterministic = host.is_deterministic != nullptr && host.is_deterministic();
  made->may_be_asynchronous = true;
  made->may_be_asynchronous = AwaitQueuedOps(*made).has_value();
  Contexts& contexts = PerProcess<Contexts>();
  const std::lock_guard lock(contexts.mutex);
  return contexts.known[pointer] = std::move(made);
}

void RemoveContext(abi::TfContext* pointer) {
  Contexts& contexts = PerProcess<Contexts>();
  std::unique_lock lock(contexts.mutex);
  const auto removed = contexts.known.extract(pointer);
  lock.unlock();
}

std::shared_ptr<EagerContext> FindContext(abi::TfContext* pointer) {
  Contexts& contexts = PerProcess<Contexts>();
  const std::lock_guard lock(contexts.mutex);
  const auto found = contexts.known.find(pointer);
  return found != contexts.known.end() ? found->second : nullptr;
}

std::vector<std::shared_ptr<EagerContext>> AllContexts() {
  Contexts& contexts = PerProcess<Contexts>();
  const std::lock_guard lock(contexts.mutex);
  std::vector<std::shared_ptr<EagerContext>> all;
  all.reserve(contexts.known.size());
  for (const auto& [pointer, context] : contexts.known) all.push_back(context);
  return all;
}

std::map<std::string, bool> TakeChangedSwitches(EagerContext& context) {
  const Host& host = *FindHost();
  std::map<std::string, bool> changed;
  const auto poll = [&](const char* name, std::atomic<bool>& known, auto* query,
                        auto... arguments) {
    if (query == nullptr) return;
    if (const bool on = query(arguments...); known != on) known = changed[name] = on;
  };
  poll(kOpsAsFunctions, context.ops_as_functions, host.runs_ops_as_functions, context.pointer);
  poll(kCompileOps, context.compiles_ops, host.compiles_ops, context.pointer);
  poll(kDeterminism, context.is_deterministic, host.is_deterministic);
  poll(kTf32, context.uses_tf32, host.uses_tf32);
  return changed;
}

std::optional<Status> AwaitQueuedOps(const EagerContext& context) {
  if (!context.may_be_asynchronous) return std::nullopt;
  const Host& host = *FindHost();
  const abi::EagerApi& api = host.eager->api();
  const auto executor = Own(api.executor_of_thread(context.pointer), api.delete_executor);
  if (!api.is_asynchronous(executor.get())) return std::nullopt;
  const auto status = NewStatus(host.api);
  api.await_executor(executor.get(), status.get());
  return ReadStatus(host.api, status.get());
}

}  // namespace tfreplay::hook
