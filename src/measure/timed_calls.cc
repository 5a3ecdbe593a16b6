#include "measure/timed_calls.h"

#include <algorithm>

#include "session/worker_session.h"

namespace tfreplay {

Request RequestFor(const ClusterStep& step) {
  Request request = RunRequest(CallKind::kRun, step.feeds, step.fetches);
  request.targets = step.targets;
  return request;
}

Burst BurstFor(const Repetition& repetition) {
  const Seconds longest =
      std::min(Seconds(repetition.seconds.value_or(kForever.count())), kForever);
  return {static_cast<uint32_t>(repetition.runs),
          std::chrono::duration_cast<std::chrono::nanoseconds>(longest).count(),
          static_cast<uint32_t>(repetition.threads)};
}

Seconds LimitFor(const Repetition& repetition, Seconds limit) {
  const Seconds all_runs = limit * repetition.runs;
  return repetition.seconds ? std::min(all_runs, limit + Seconds(*repetition.seconds)) : all_runs;
}

ClusterRun RunOf(RuntimeReply reply) {
  if (reply.run_ns.empty()) reply.run_ns = {reply.duration_ns};
  return {std::move(reply.response.outputs),
          std::move(reply.response.run_metadata),
          reply.start_ns,
          reply.duration_ns,
          std::move(reply.run_ns),
          reply.float64.has_widened};
}

}  // namespace tfreplay
