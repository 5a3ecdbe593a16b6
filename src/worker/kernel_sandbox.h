#pragma once

#include "ipc/worker_messages.h"

namespace tfreplay::worker {

// The layers that the kernel has put in place.
struct KernelSandbox {
  bool seccomp = false;
  bool landlock = false;
};

// The second line behind the overlay, for whatever goes around libc. From now on this thread, and
// those that it starts, can write only in the scratch folder (Landlock), can open no network
// socket (seccomp) and dump no core.
KernelSandbox EnterKernelSandbox(const ipc::Confinement& confinement);

}  // namespace tfreplay::worker
