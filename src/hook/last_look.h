// Reads the variables once more as the program exits.
#pragma once

namespace tfreplay::hook {

// exit() needs no arranging. This adds os._exit, by which multiprocessing's children end.
void WatchPythonsExit();

}  // namespace tfreplay::hook
