// Reads a Session's variables and tables, by calls that are not recorded. Thread-safe.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "hook/session_graph.h"
#include "hook/snapshots.h"

namespace tfreplay::hook {

using StateReaders = std::span<const SessionGraph::Reader>;

// Gives `sender` all of the values, or none. One variable without a value fails them all.
Code FetchTogether(const void* session, StateReaders readers, SnapshotSender& sender);
// Gives `sender` those that have a value. Returns the reason if it had to give up.
std::optional<std::string> FetchThoseWithValues(const void* session, StateReaders readers,
                                                SnapshotSender& sender);

// Returns whether the session took the nodes.
bool ExtendUnrecorded(const void* session, const std::string& graph);

// Whether this thread is inside one of these calls.
bool IsReadingVariables() noexcept;

}  // namespace tfreplay::hook
