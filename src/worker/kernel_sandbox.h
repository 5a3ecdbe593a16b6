// Asks the Linux kernel to confine the worker. This backs up the overlay (overlay.h), which cannot
// stop code that bypasses libc.
#pragma once

#include "ipc/worker_messages.h"

namespace tfreplay::worker {

// The layers that the kernel has put in place.
struct KernelSandbox {
  bool seccomp = false;
  bool landlock = false;
};

// From now on this thread, and those that it starts, can write only in the scratch folder
// (Landlock), cannot open a network socket (seccomp), and dump no core.
KernelSandbox EnterKernelSandbox(const ipc::Confinement& confinement);

}  // namespace tfreplay::worker
