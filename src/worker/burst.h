#pragma once

#include <functional>
#include "ipc/worker_messages.h"

namespace tfreplay::worker {

// `run` makes one run, and may be called from several threads at once. This thread is one of them.
ipc::Reply RunBurst(const ipc::Burst& burst, const std::function<ipc::Reply()>& run);

}  // namespace tfreplay::worker
