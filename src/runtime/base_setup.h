// Questions about the base: the setup that `compare`, `explain` and `bench` hold another against.
#pragma once

#include <string>

#include "runtime/worker_launchers.h"
#include "tfreplay/setup.h"

namespace tfreplay {

// Gives a base that names no TensorFlow that of `setup`. Throws Error if that is not the recorded
// version, which may be empty if it is not known.
Setup CompleteBase(Setup base, const Setup& setup, const std::string& recorded_version,
                   Launcher& launcher);

// Whether the two load the same library with the same settings. Throws Error.
bool AreSameSetup(const Setup& a, const Setup& b, Installations& installations);

}  // namespace tfreplay
