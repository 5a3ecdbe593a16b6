#pragma once

#include <atomic>
#include <cstdint>

namespace tfreplay::hook {

// Goes up in the child of each fork.
extern uint64_t forks;

// This process's one T. A forked child gets a new one, since the parent's may be locked by a thread
// that it does not have. None is ever destroyed: calls may come while the process is exiting.
template <typename T>
T& PerProcess() {
  struct Instance {
    uint64_t made_at = forks;
    T value{};
  };
  static constinit std::atomic<Instance*> current{nullptr};
  Instance* instance = current;
  if (instance != nullptr && instance->made_at == forks) return instance->value;
  auto* made = new Instance;
  if (current.compare_exchange_strong(instance, made)) return made->value;
  delete made;
  return instance->value;
}

}  // namespace tfreplay::hook
