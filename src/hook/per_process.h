// Holds the hook's global state in a way that survives fork and exit.
#pragma once

#include <atomic>
#include <cstdint>

namespace tfreplay::hook {

// Goes up in the child of each fork, and at each end of a block that is recorded by itself.
extern uint64_t generation;

// Returns this process's one T. A forked child gets a new one, since a thread that the child lacks
// may have locked the parent's. No T is ever destroyed, since calls may come while the process is
// exiting. Thread-safe, though T must guard its own members.
template <typename T>
inline T& PerProcess() {
  struct Instance {
    uint64_t made_at = generation;
    T value{};
  };
  static constinit std::atomic<Instance*> current{nullptr};
  Instance* instance = current;
  if (instance != nullptr && instance->made_at == generation) return instance->value;
  return [](Instance * stale) __attribute__((noinline, cold)) {
    auto* made = new Instance;
    if (current.compare_exchange_strong(stale, made)) return made;
    delete made;
    return stale;
  }
  (instance)->value;
}

}  // namespace tfreplay::hook
