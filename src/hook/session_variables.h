// Takes snapshots of Sessions' variables. It fetches nodes that the graph has already, so no graph
// is changed. Everything here is thread-safe.
#pragma once

#include <string_view>

#include "abi/node_view.h"
#include "tfreplay/call.h"

namespace tfreplay::hook {

// Starts following a session. The other functions ignore a session that is not followed.
void FollowSession(const void* session);
void NoteGraph(const void* session, std::string_view graph);
// Notes a new kernel of the session. Its op tells whether a variable gets a value, or is updated.
void NoteKernel(const void* session, const abi::NodeView& node);

// Takes a snapshot to restore from, if the collector has asked for one.
void BeforeSessionCall(const void* session);
// Takes a snapshot to compare, if one is due.
void AfterSessionRun(const void* session);
// Takes the session's final snapshot, and stops following it.
void BeforeSessionEnds(const void* session);
// A finalized session can run only the fetches that it has run before. So a snapshot is taken now,
// to make later ones possible.
void BeforeSessionIsFinalized(const void* session);
// A local Reset may clear the variables of every session, so each gets a snapshot first.
void BeforeSessionsReset();

// Does BeforeSessionEnds for every session.
void ReadUpdatedVariablesOfSessions();

// Whether this thread is inside a snapshot's Run, which must not be recorded as a call.
bool IsReadingVariables() noexcept;

}  // namespace tfreplay::hook
