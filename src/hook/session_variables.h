// Decides when to take snapshots of Sessions' variables and tables. It fetches nodes that
// the graph has already. Only for a session's last snapshot does it add those that are missing.
// Everything here is thread-safe.
#pragma once

#include <cstdint>
#include <functional>

#include "hook/session_graph.h"
#include "tfreplay/call.h"

namespace tfreplay::hook {

// A session on a cluster gets only a last snapshot, since that crosses the network.
enum class SessionPlace { kLocal, kCluster };

// Starts following a session. The other functions ignore a session that is not followed.
void FollowSession(const void* session, SessionPlace place);
void NoteCallable(const void* session, int64_t callable, std::string_view options);

// Whether such a Run or RunCallable changes no state. `key` stands for its fetches and targets, or
// for its callable. `request` is called only the first time.
bool MayLeaveOut(const void* session, uint64_t key, const int64_t* callable,
                 const std::function<Request()>& request);

// Takes the snapshots that must come before this call, and returns what the call may write.
// `callable` is null unless the call takes one.
SessionGraph::Write BeforeSessionCall(const void* session, const Request& request,
                                      const int64_t* callable);
// The races of a call that BeforeSessionCall has seen, or of the callable that it makes. Null if
// there are none.
std::shared_ptr<Races> RacesOfCall(const void* session, const Request& request,
                                   const int64_t* callable, SessionGraph::Write write);
// Call it once the call's end has been sent. Takes a snapshot to compare, if one is due.
void AfterSessionCall(const void* session, CallKind kind, SessionGraph::Write write, Code outcome);
// Takes the session's last snapshot, and stops following it.
void BeforeSessionEnds(const void* session);

// Takes the last snapshot of every session. The sessions stay usable.
void ReadUpdatedVariablesOfSessions();

}  // namespace tfreplay::hook
