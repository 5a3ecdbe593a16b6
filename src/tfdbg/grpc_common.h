// Holds what the EventListener's client and server share. Their stubs are written by hand, since
// generated ones would put the service in TensorFlow's package, where it could clash with the real
// one.
#pragma once

#include <absl/synchronization/mutex.h>
#include <grpc/support/log.h>

#include <cstdlib>

namespace tfreplay {

constexpr const char* kSendEvents = "/tensorflow.EventListener/SendEvents";
constexpr size_t kLargestMessage = size_t{4000} << 10;

inline void PrepareGrpc() {
  // Debian's build of Abseil checks for deadlocks at every lock, which is slow.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Each failure comes to us as a status, which we word ourselves.
  if (std::getenv("GRPC_VERBOSITY") == nullptr)
    gpr_set_log_function([](gpr_log_func_args* /*line*/) {});
}

}  // namespace tfreplay
