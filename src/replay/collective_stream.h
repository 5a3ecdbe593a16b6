// Joins what the workers of a cluster sent to each collective, as calls that run it on one machine.
#pragma once

#include <memory>
#include <vector>

#include "tfreplay/recording.h"

namespace tfreplay {

// Each run has one CPU device for each member of the group. It feeds what they sent, and expects
// what they received. A collective is left out unless the sources hold all of its members. The
// sources must outlive the result, which reads them.
std::unique_ptr<Recording> CollectivesOf(std::vector<Recording*> sources);

}  // namespace tfreplay
