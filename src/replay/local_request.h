// Removes from a request whatever would reach beyond this machine, or would need the recorded one.
#pragma once

#include "tfreplay/call.h"

namespace tfreplay {

// Drops the Session's target, the cluster, the devices of a callable's feeds and fetches, and debug
// watches with their URLs.
void MakeLocal(Request& request);
// Drops the cluster and the device filters from a serialised ConfigProto.
std::string LocalConfig(std::string bytes);

}  // namespace tfreplay
