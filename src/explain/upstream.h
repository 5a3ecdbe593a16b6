// Follows a value back out of its call: to the earlier calls that made or filled the iterators,
// optionals, lists, queues and tables that the call uses, and to what those calls put in.
#pragma once

#include "explain/suspect.h"

namespace tfreplay {

struct UpstreamCall {
  CallId id = CallId::kNone;
  bool runs_graph = false;  // A function or a Session's graph, and not one eager op.
};
// The latest first. The calls behind those calls are among them.
std::vector<UpstreamCall> UpstreamOf(Recording& source, CallId call);
// The first few of them in which a value may have been computed.
std::vector<CallId> UpstreamGraphsOf(Recording& source, CallId call);

// An optimiser may remove the op that made such a value. This computes it on both sides.
void ObserveStoredValues(Evidence& evidence, Laboratory& laboratory);
// The nearest tapped values behind all that the call put into such things, the earliest first.
std::vector<ValueId> StoredValues(Evidence& evidence);

}  // namespace tfreplay
