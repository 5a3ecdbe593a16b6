// Removes from a request whatever would reach beyond this machine, or would need the recorded one.
#pragma once

#include "tfreplay/call.h"

namespace tfreplay {

// Drops the Session's target, the cluster, the choice of GPUs, and debug watches with their URLs.
void MakeLocal(Request& request);
// The same for a serialised ConfigProto.
std::string LocalConfig(std::string bytes);

}  // namespace tfreplay
