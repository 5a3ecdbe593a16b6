#pragma once

#include "ipc/worker_messages.h"

namespace tfreplay::worker {

// The second line behind the overlay, for whatever goes around libc. From now on this thread, and
// those that it starts, can write only in the scratch folder (Landlock), can open no network
// socket (seccomp) and dump no core. Returns whether the kernel has Landlock.
bool EnterKernelSandbox(const ipc::Confinement& confinement);

}  // namespace tfreplay::worker
