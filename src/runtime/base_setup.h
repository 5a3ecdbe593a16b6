// Completes and checks the base: the setup that `compare`, `explain` and `bench` compare against.
#pragma once

#include <string>

#include "runtime/worker_launchers.h"
#include "tfreplay/setup.h"

namespace tfreplay {

// If the base names no TensorFlow, it gets that of `setup`. Throws Error if that one is not the
// recorded version. `recorded_version` is empty if it is unknown; otherwise the check starts a
// runtime.
Setup CompleteBase(Setup base, const Setup& setup, const std::string& recorded_version,
                   Launcher& launcher);

// Whether the two load the same library with the same settings. Throws Error.
bool AreSameSetup(const Setup& a, const Setup& b, Installations& installations);

}  // namespace tfreplay
