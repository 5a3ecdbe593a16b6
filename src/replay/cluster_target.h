// What it takes to replay on a TensorFlow cluster.
#pragma once

#include "tfreplay/replay.h"

namespace tfreplay {

// Throws Error unless the options' target can be reached, and their settings would act on it.
void CheckTarget(const ReplayOptions& options);

// Points a NewSession at the cluster. Its variables and queues are its own there, so a job that is
// running under the same names comes to no harm.
void AimAt(const std::string& target, Request& request);

}  // namespace tfreplay
