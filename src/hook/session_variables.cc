#include "hook/session_variables.h"

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>

#include "core/proto_fields.h"
#include "hook/connection.h"
#include "hook/dataset_samples.h"
#include "hook/per_process.h"
#include "hook/session_reader.h"
#include "hook/snapshots.h"

namespace tfreplay::hook {
namespace {

using Which = SessionGraph::Which;
using Write = SessionGraph::Write;

struct Followed {
  struct Callable {
    std::vector<std::string> feeds;
    std::vector<std::string> fetches;
    std::vector<std::string> targets;
  };

  SessionPlace place = SessionPlace::kLocal;
  SessionGraph graph;
  std::map<int64_t, Callable> callables;
  std::unordered_map<uint64_t, bool> may_leave_out;
  // Of a session that only loads its variables, only the unread ones are read.
  bool updates = false;
  bool needs_last_check = false;
  bool is_reachable = true;
  bool has_read_fixed_tables = false;
  // These count the calls that may write.
  uint64_t writes_begun = 0;
  uint64_t writes_ended = 0;
  CheckSchedule schedule;
  SnapshotRequests requests;
};

struct Sessions {
  std::mutex mutex;
  std::map<const void*, Followed> followed;
  // Keeps a session from being deleted while the snapshot at exit reads it.
  std::recursive_mutex ending;
};

// A new session may have the address of a deleted one.
std::atomic<uint64_t> sessions_made;

// Calls `action` under the lock. If the session is not followed, returns a blank result.
template <typename Action>
auto With(const void* session, const Action& action) {
  using Result = std::invoke_result_t<Action, Followed&>;
  Sessions& sessions = PerProcess<Sessions>();
  const std::lock_guard lock(sessions.mutex);
  const auto found = sessions.followed.find(session);
  return found != sessions.followed.end() ? action(found->second) : Result();
}

std::vector<SessionGraph::Reader> ReadersOf(const void* session, Which which) {
  return With(session, [&](const Followed& followed) { return followed.graph.Readers(which); });
}

// Takes a snapshot to compare. Returns the reason if it is incomplete.
//
// Only this session's writers can spoil it. Other calls may never end: a queue runner's stays
// blocked until the session is closed.
std::optional<std::string> Check(const void* session) {
  const uint64_t ended =
      With(session, [](const Followed& followed) { return followed.writes_ended; });
  const auto is_undisturbed = [&] {
    return With(session, [&](const Followed& followed) { return followed.writes_begun == ended; });
  };
  if (!is_undisturbed()) return std::nullopt;
  SnapshotSender sender(session, Snapshot::Use::kCompare, is_undisturbed);
  const bool updates = With(session, [](const Followed& followed) { return followed.updates; });
  auto shortfall = FetchThoseWithValues(
      session, ReadersOf(session, updates ? Which::kWritten : Which::kUnread), sender);
  if (sender.Finish()) {
    With(session, [&](Followed& followed) {
      followed.schedule.Checked(sender.bytes());
      followed.needs_last_check = shortfall.has_value() || followed.writes_begun != ended;
    });
  }
  return shortfall;
}

void AddMissingReaders(const void* session, Which which = Which::kWritten) {
  const std::string added =
      With(session, [&](const Followed& followed) { return followed.graph.MissingReaders(which); });
  if (added.empty() || !ExtendUnrecorded(session, added)) return;
  With(session, [&](Followed& followed) {
    followed.graph.Add(added);
    followed.needs_last_check = true;
  });
}

bool IsWorthChecking(const void* session) {
  return ChecksVariables() && With(session, [](const Followed& followed) {
           return (followed.updates || followed.graph.has_unread()) && followed.is_reachable;
         });
}

// Any call that looks something up in a fixed table checks it, except for a dataset's function.
// A replay's ledger names any table that this fails to read.
void CheckFixedTables(const void* session) {
  const bool is_due =
      ChecksVariables() && SamplesUseTables() && With(session, [](Followed& followed) {
        return followed.graph.has_fixed_tables() && followed.is_reachable &&
               !std::exchange(followed.has_read_fixed_tables, true);
      });
  if (!is_due) return;
  AddMissingReaders(session, Which::kFixedTables);
  SnapshotSender sender(session, Snapshot::Use::kCompare, [] { return true; });
  FetchThoseWithValues(session, ReadersOf(session, Which::kFixedTables), sender);
  sender.Finish();
}

void CheckForLastTime(const void* session) {
  const std::lock_guard ending(PerProcess<Sessions>().ending);
  CheckFixedTables(session);
  if (!IsWorthChecking(session)) return;
  AddMissingReaders(session);
  if (!With(session, [](const Followed& followed) { return followed.needs_last_check; })) return;
  const auto shortfall = Check(session);
  // A cluster may well have been stopped by now. A replay then reports its variables as unchecked.
  const bool is_local = With(session, [](Followed& followed) {
    followed.needs_last_check = followed.writes_begun != followed.writes_ended;
    return followed.place == SessionPlace::kLocal;
  });
  if (shortfall && is_local) ReportMissed(shortfall->c_str());
}

// A finalized session can run only the fetches that it has run before. So a snapshot is taken now,
// to make later ones possible.
void CheckBeforeFinalizing(const void* session) {
  With(session, [](Followed& followed) {
    for (const auto& [handle, callable] : followed.callables)
      followed.updates |=
          followed.graph.NoteRun(callable.fetches, callable.targets) != Write::kNone;
    // The unread variables grow fewer, and every snapshot must now fetch the same.
    followed.updates |= followed.graph.has_unread();
  });
  if (!IsWorthChecking(session)) return;
  AddMissingReaders(session);
  Check(session);
}

void ServeSnapshotRequest(const void* session) {
  const bool is_wanted = With(session, [](Followed& followed) {
    return followed.requests.Take() && followed.place == SessionPlace::kLocal;
  });
  if (!is_wanted) return;
  // A custom op may have assigned a variable without our knowing, so all are tried first.
  SnapshotSender sender(session, Snapshot::Use::kRestore);
  if (FetchTogether(session, ReadersOf(session, Which::kAll), sender) != Code::kOk)
    FetchThoseWithValues(session, ReadersOf(session, Which::kWritten), sender);
  sender.Finish();
}

Followed::Callable CallableOf(std::string_view options) {
  constexpr uint32_t kFeeds = 1, kFetches = 2, kTargets = 3, kConnections = 5;
  constexpr uint32_t kConnectionFrom = 1, kConnectionTo = 2;
  const auto names = [&](uint32_t field) {
    const auto views = RepeatedField(options, field);
    return std::vector<std::string>(views.begin(), views.end());
  };
  Followed::Callable callable{names(kFeeds), names(kFetches), names(kTargets)};
  // A connection computes one tensor, and feeds it to another.
  for (const std::string_view connection : RepeatedField(options, kConnections)) {
    callable.targets.emplace_back(BytesField(connection, kConnectionFrom));
    callable.feeds.emplace_back(BytesField(connection, kConnectionTo));
  }
  return callable;
}

Write NoteRequest(Followed& followed, const Request& request, const int64_t* callable) {
  if (!request.graph.empty()) followed.graph.Add(request.graph);
  switch (request.kind) {
    case CallKind::kRun:
    case CallKind::kPRunSetup:
      return followed.graph.NoteRun(request.fetch_names, request.targets);
    case CallKind::kPRun:
      // It may carry out any write of its set-up.
      return followed.updates ? Write::kUpdate : Write::kNone;
    case CallKind::kRunCallable: {
      const auto found = followed.callables.find(*callable);
      if (found == followed.callables.end()) return Write::kNone;
      return followed.graph.NoteRun(found->second.fetches, found->second.targets);
    }
    case CallKind::kReleaseCallable:
      followed.callables.erase(*callable);
      return Write::kNone;
    default:
      return Write::kNone;
  }
}

}  // namespace

void FollowSession(const void* session, SessionPlace place) {
  Sessions& sessions = PerProcess<Sessions>();
  const std::lock_guard lock(sessions.mutex);
  sessions.followed[session] = {place};
  ++sessions_made;
}

void NoteCallable(const void* session, int64_t callable, std::string_view options) {
  With(session, [&](Followed& followed) { followed.callables[callable] = CallableOf(options); });
}

bool MayLeaveOut(const void* session, uint64_t key, const int64_t* callable,
                 const std::function<Request()>& request) {
  // A server repeats one call, which then takes no lock.
  thread_local std::tuple<const void*, uint64_t, uint64_t> latest;
  const std::tuple asked{session, key, sessions_made.load(std::memory_order_relaxed)};
  if (asked == latest) return true;
  const bool may = With(session, [&](Followed& followed) {
    const auto [entry, is_new] = followed.may_leave_out.try_emplace(key);
    if (!is_new) return entry->second;
    if (callable == nullptr) {
      const Request run = request();
      entry->second = followed.graph.LeavesStateAlone(run.fetch_names, run.targets);
    } else if (const auto made = followed.callables.find(*callable);
               made != followed.callables.end()) {
      entry->second = followed.graph.LeavesStateAlone(made->second.fetches, made->second.targets);
    }
    // The first call makes kernels that later ones share, and a finalized session needs it.
    return false;
  });
  if (may) latest = asked;
  return may;
}

std::shared_ptr<Races> RacesOfCall(const void* session, const Request& request,
                                   const int64_t* callable, Write write) {
  if (write == Write::kNone && request.kind != CallKind::kMakeCallable) return nullptr;
  return With(session, [&](Followed& followed) -> std::shared_ptr<Races> {
    SessionGraph& graph = followed.graph;
    if (followed.place != SessionPlace::kLocal) return nullptr;
    if (request.kind == CallKind::kRun)
      return graph.RacesOf(request.feed_names, request.fetch_names, request.targets);
    if (request.kind == CallKind::kMakeCallable) {
      const Followed::Callable made = CallableOf(request.callable_options);
      return graph.RacesOf(made.feeds, made.fetches, made.targets);
    }
    if (request.kind != CallKind::kRunCallable) return nullptr;
    const Followed::Callable& known = followed.callables[*callable];
    return graph.RacesOf(known.feeds, known.fetches, known.targets);
  });
}

Write BeforeSessionCall(const void* session, const Request& request, const int64_t* callable) {
  if (request.kind == CallKind::kClose) BeforeSessionEnds(session);
  if (request.kind == CallKind::kFinalize) CheckBeforeFinalizing(session);
  // A Reset may clear the variables of every session.
  if (request.kind == CallKind::kReset) ReadUpdatedVariablesOfSessions();
  if (SnapshotRequests::AnyWasMade()) ServeSnapshotRequest(session);
  return With(session, [&](Followed& followed) {
    const Write write = NoteRequest(followed, request, callable);
    followed.writes_begun += write != Write::kNone ? 1 : 0;
    followed.updates |= write == Write::kUpdate;
    // Even a call that writes nothing itself may run a dataset's function that does.
    followed.needs_last_check |= RunsGraph(request.kind) || write != Write::kNone;
    followed.has_read_fixed_tables &= !RunsGraph(request.kind);
    return write;
  });
}

void AfterSessionCall(const void* session, CallKind kind, Write write, Code outcome) {
  const bool is_due = With(session, [&](Followed& followed) {
    followed.writes_ended += write != Write::kNone ? 1 : 0;
    if (write == Write::kLoad && outcome != Code::kOk) followed.graph.ForgetUnread();
    if (followed.place == SessionPlace::kCluster) {
      followed.is_reachable = outcome != Code::kUnavailable && outcome != Code::kAborted &&
                              outcome != Code::kDeadlineExceeded;
      return false;
    }
    // A partial run's ops go on between its calls.
    const bool is_whole = kind == CallKind::kRun || kind == CallKind::kRunCallable;
    return write == Write::kUpdate && is_whole && followed.schedule.CountCall();
  });
  if (is_due) Check(session);
}

void BeforeSessionEnds(const void* session) {
  Sessions& sessions = PerProcess<Sessions>();
  const std::lock_guard ending(sessions.ending);
  CheckForLastTime(session);
  const std::lock_guard lock(sessions.mutex);
  sessions.followed.erase(session);
}

void ReadUpdatedVariablesOfSessions() {
  Sessions& sessions = PerProcess<Sessions>();
  std::vector<const void*> open;
  std::unique_lock lock(sessions.mutex);
  open.reserve(sessions.followed.size());
  for (const auto& [session, followed] : sessions.followed) open.push_back(session);
  lock.unlock();
  for (const void* session : open) CheckForLastTime(session);
}

}  // namespace tfreplay::hook
