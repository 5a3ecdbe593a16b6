#pragma once

#include <memory>
#include <optional>

#include "replay/handle_map.h"
#include "replay/replayed_session.h"
#include "runtime/worker.h"

namespace tfreplay {

// A recorded process, and the worker that stands in for it.
struct ReplayedProcess {
  ProcessBegin recorded;
  Environment settings;  // The variables that steer the worker.
  std::unique_ptr<Worker> worker;
  HandleMap handles;
  CauseId gap = CauseId::kNone;
  CauseId death = CauseId::kNone;
};

// A call from its beginning to its verdict. It keeps no feeds.
struct RunningCall {
  CallId id = CallId::kNone;
  CallKind kind = CallKind::kUnknown;
  CallId session_id = CallId::kNone;
  CallId handle = CallId::kNone;
  int64_t begin_ns = 0;
  size_t feed_bytes = 0;
  ReplayedProcess* process = nullptr;
  std::shared_ptr<ReplayedSession> session;  // Null for Reset, and where it is not known.
  const Signature* signature = nullptr;
  const CallPlan* plan = nullptr;  // Empty for a call that runs no graph.
  Doubts doubts;                   // Of this one call.
  CauseId incompatibility = CauseId::kNone;
  std::optional<CallEnd> recorded;  // Nothing until it has ended.
};

}  // namespace tfreplay
