// The folders in a replay's scratch folder that stand for the root of the file system. The replay
// fills them, and a worker looks a graph's paths up in them, in this order.
#pragma once

namespace tfreplay {

constexpr const char* kWrittenTree = "files";    // What the replayed graphs have written.
constexpr const char* kBundledTree = "bundled";  // The files that the recording holds.
constexpr const char* kSeenTree = "seen";        // Empty stand-ins, for listings and probes.

}  // namespace tfreplay
