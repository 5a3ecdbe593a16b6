// Passes the hook on to a child whose environment was cleared, or was given an LD_PRELOAD of its
// own. Two entries are appended for the child's loader, and the child's hook removes them as it
// starts. So the child sees exactly the environment that it was given.
#pragma once

#include <string>

namespace tfreplay::hook {

// The collector's address as the process started, or null. The program may have cleared its
// environment since.
const std::string* InheritedCollector() noexcept;

}  // namespace tfreplay::hook
