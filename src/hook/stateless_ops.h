// Tells which ops a recording may leave out, because no later call can notice that they ran.
#pragma once

#include <string_view>

#include "abi/node_view.h"

namespace tfreplay::hook {

// Whether the node itself changes nothing that outlasts its call. The functions that it calls are
// for the caller to ask about. False for an op that is not known. Thread-safe.
bool LeavesStateAlone(const abi::NodeView& node);

}  // namespace tfreplay::hook
