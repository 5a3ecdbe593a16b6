// Runs a burst: one call, repeated and timed inside the worker, so that no time includes the
// socket.
#pragma once

#include <functional>
#include "ipc/worker_messages.h"

namespace tfreplay::worker {

// `run` makes one run, and may be called from several threads at once. This thread is one of them.
RuntimeReply RunBurst(const Burst& burst, const std::function<RuntimeReply()>& run);

}  // namespace tfreplay::worker
