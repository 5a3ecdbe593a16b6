// Completes and checks the base: the setup that `compare`, `explain` and `bench` compare against.
#pragma once

#include <optional>
#include <string>

#include "runtime/worker_launchers.h"
#include "tfreplay/setup.h"

namespace tfreplay {

// If the base names no TensorFlow, it gets that of `setup`, which must then be the recorded
// version. Returns the version that the base must have, or nothing if any will do.
// `recorded_version` is empty if it is unknown.
std::optional<std::string> CompleteBase(Setup& base, const Setup& setup,
                                        const std::string& recorded_version);
// Throws Error if a runtime of the base's TensorFlow has another version than that.
void CheckBaseVersion(const std::string& required, const Runtime& runtime);

// Whether the two load the same library with the same settings. Throws Error.
bool AreSameSetup(const Setup& a, const Setup& b, Installations& installations);

}  // namespace tfreplay
