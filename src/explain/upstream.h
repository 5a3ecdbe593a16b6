// Follows a value back out of its call: to the earlier calls that made or filled the iterators,
// optionals, lists, queues and tables that the call uses.
#pragma once

#include <vector>

#include "tfreplay/recording.h"

namespace tfreplay {

struct UpstreamCall {
  CallId id = CallId::kNone;
  bool runs_graph = false;  // A function or a Session's graph, and not one eager op.
};
// The latest first. The calls behind those calls are among them.
std::vector<UpstreamCall> UpstreamOf(Recording& source, CallId call);
// The first few of them in which a value may have been computed.
std::vector<CallId> UpstreamGraphsOf(Recording& source, CallId call);

}  // namespace tfreplay
