// Loads libraries of ops and device plugins into the worker's TensorFlow, and counts its GPUs.
#pragma once

#include "abi/c_api.h"
#include "ipc/worker_messages.h"

namespace tfreplay::worker {

// Loads each file once. Returns the path of one that brought a device, or nothing. Throws Error.
std::string LoadLibraries(const abi::CApi& api, const ipc::Start& start);

// Starts the GPUs' driver, so call it inside the sandbox. Returns 0 if this build cannot tell.
int CountPhysicalGpus(const abi::CApi& api);

}  // namespace tfreplay::worker
