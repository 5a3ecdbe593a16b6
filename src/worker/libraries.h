// Loads the worker's runtime, and TensorFlow's libraries of ops and device plugins. Counts its
// GPUs.
#pragma once

#include "abi/c_api.h"
#include "ipc/worker_messages.h"

namespace tfreplay::worker {

// `scope` is RTLD_LOCAL or RTLD_GLOBAL. Throws Error.
abi::Library OpenLibrary(const std::string& path, int scope);

// Loads each file once. Returns the path of one that brought a device, or nothing. Throws Error.
std::string LoadLibraries(const abi::CApi& api, const ipc::Start& start);

// Starts the GPUs' driver, so call it inside the sandbox. Returns 0 if this build cannot tell.
int CountPhysicalGpus(const abi::CApi& api);

}  // namespace tfreplay::worker
