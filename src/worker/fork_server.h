// Makes workers by forking a process that has loaded TensorFlow, which takes milliseconds where
// loading takes most of a second. ipc/fork_messages.h has the protocol.
//
// The server never runs an op, so each fork sizes its own thread pools, seeds its own generators
// and enters its own sandbox, just as a new process would.
#pragma once

#include <functional>

#include "ipc/worker_messages.h"

namespace tfreplay::worker {

// Returns only in each new worker, which then has its descriptors and has yet to read its Start.
// The server exits when its client has gone, or at once if loading started a thread, since a fork
// would lack that thread and could inherit its locks.
void ServeForks(const std::function<void(const ipc::Start&)>& load);

}  // namespace tfreplay::worker
