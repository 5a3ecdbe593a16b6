// Takes a last snapshot of the updated variables as the program exits, so that a replay can check
// the final calls' updates too.
#pragma once

namespace tfreplay::hook {

// The snapshot at exit() is arranged when the hook is loaded. This adds one at Python's os._exit,
// by which multiprocessing's children end.
void WatchPythonsExit();

}  // namespace tfreplay::hook
