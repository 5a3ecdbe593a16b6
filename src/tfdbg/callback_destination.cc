#include <functional>
#include <map>
#include <mutex>
#include "tfdbg/destination.h"

namespace tfreplay {
namespace {

using Callback = std::function<void(const DebugTensor&)>;

struct Registry {
  std::mutex mutex;
  std::map<std::string, Callback> callbacks;
};

Registry& TheRegistry() {
  static Registry registry;
  return registry;
}

class Callbacks final : public Destination, public RunSink {
 public:
  explicit Callbacks(std::string key) : key_(std::move(key)) {}

  std::unique_ptr<RunSink> Begin(const CoreMetadata& /*metadata*/, uint64_t /*number*/) override {
    Find();
    return std::make_unique<Callbacks>(key_);
  }

  std::optional<Tensor> Put(const DebugTensor& tensor) override {
    Find()(tensor);
    return std::nullopt;
  }

 private:
  Callback Find() {
    Registry& registry = TheRegistry();
    const std::lock_guard lock(registry.mutex);
    const auto found = registry.callbacks.find(key_);
    if (found == registry.callbacks.end())
      throw PublishError(Code::kNotFound,
                         "no callback is registered under that key; a C++ program does so with "
                         "RegisterDebugCallback");
    return found->second;
  }

  std::string key_;
};

}  // namespace

void RegisterDebugCallback(const std::string& key, Callback callback) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  registry.callbacks.erase(key);
  if (callback) registry.callbacks[key] = std::move(callback);
}

std::unique_ptr<Destination> CallbackDestination(const std::string& key) {
  return std::make_unique<Callbacks>(key);
}

}  // namespace tfreplay
