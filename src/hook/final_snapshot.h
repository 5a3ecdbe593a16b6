// Takes a last snapshot of the updated variables as the program ends, so that a replay can check
// the final calls' updates too.
#pragma once

#include <chrono>

namespace tfreplay::hook {

// The snapshot at exit() is arranged when the hook is loaded. This adds one at SIGTERM and SIGINT,
// and at Python's os._exit, by which multiprocessing's children end. Call it once in each process.
void WatchOtherEndings();

// Returns whether the snapshot was finished in time. Otherwise it goes on, on its own thread.
bool TakeSnapshotWithin(std::chrono::nanoseconds patience) noexcept;

// These enclose an exec, which may fail. They are safe in the child of a fork or vfork.
void BeforeExec() noexcept;
void AfterFailedExec() noexcept;

}  // namespace tfreplay::hook
