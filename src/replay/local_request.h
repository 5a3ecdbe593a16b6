// Takes out of a request whatever would reach beyond this machine, or need the recorded one.
#pragma once

#include "tfreplay/call.h"

namespace tfreplay {

// Targets, clusters, choices of GPU, and debug watches with their URLs.
void MakeLocal(Request& request);
// The same for a serialised ConfigProto.
std::string LocalConfig(std::string bytes);

}  // namespace tfreplay
