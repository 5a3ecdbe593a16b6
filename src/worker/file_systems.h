// Notices when a graph names a file by a URL. Such a file bypasses libc, and so the overlay.
#pragma once

#include "abi/c_api.h"
#include "abi/layout.h"

namespace tfreplay::worker {

// Tells the active Overlay of each such file. A ram:// file is this process's own, and works. Any
// other fails at once, since its client would go on trying the closed network for minutes.
// `layout` must live until the process ends. Call it once, before any call runs.
void WatchOtherFileSystems(const abi::Library& library, const abi::Layout& layout);

}  // namespace tfreplay::worker
