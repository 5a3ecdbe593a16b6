// Reads the variables of Sessions, through nodes that their graphs have already. Thread-safe.
#pragma once

#include <string_view>

#include "abi/node_view.h"
#include "tfreplay/call.h"

namespace tfreplay::hook {

// Only a session that was announced is ever read.
void FollowSession(const void* session);
void NoteGraph(const void* session, std::string_view graph);
// A kernel is being made for the session. That tells which variables have a value, and change.
void NoteKernel(const void* session, const abi::NodeView& node);

void BeforeSessionCall(const void* session);
void AfterSessionRun(const void* session);
// The last look at its variables.
void BeforeSessionEnds(const void* session);
// A finalized session runs only what it has run before, so this look makes the later ones possible.
void BeforeSessionIsFinalized(const void* session);
// A local reset may clear the variables of every session.
void BeforeSessionsReset();

void ReadUpdatedVariablesOfSessions();

// Whether this thread is making one of our own runs.
bool IsReadingVariables() noexcept;

}  // namespace tfreplay::hook
