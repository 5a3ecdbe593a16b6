#include "session/worker_session.h"

#include <fmt/core.h>

#include "core/assertion.h"
#include "runtime/float64_launcher.h"
#include "runtime/worker_launchers.h"

namespace tfreplay {

WorkerSession::WorkerSession(const Options& options)
    : settings_(options.setup.settings), least_patience_(options.least_patience) {
  settings_.ApplyTo(environment_);
  Launch launch{.environment = environment_,
                .verbose = options.setup.verbose,
                .op_libraries = options.op_libraries,
                .lists_kernels = RunsInFloat64(options.setup)};
  if (options.confine_to) {
    launch.scratch = &scratch_.emplace();
    launch.readable = *options.confine_to;
  }
  runtime_ = StartWorker(FindInstallation(options.setup.tensorflow), launch);
  if (RunsInFloat64(options.setup)) runtime_ = InFloat64(std::move(runtime_));
}

void WorkerSession::Prepare(RuntimeCall& call) {
  constexpr CallId kSession{1};
  Request& request = call.request;
  call.id = CallId{++last_id_};
  TFREPLAY_ASSERT((call.id == kSession) == (request.kind == CallKind::kNewSession));
  settings_.ApplyToSwitches(request);
  if (request.kind == CallKind::kNewSession || request.kind == CallKind::kReset) {
    request.config = settings_.ApplyToConfig(request.config);
  } else {
    request.session = kSession;
    settings_.ApplyToGraph(request.graph);
  }
}

RuntimeReply WorkerSession::Run(RuntimeCall call, Seconds limit) {
  const CallId id = call.id;
  const Clock::time_point deadline = After(limit);
  runtime_->Send(std::move(call), std::max(limit, least_patience_));
  if (auto reply = runtime_->Await(id, limit)) return std::move(*reply);
  if (const auto death = runtime_->death(); death && !(death->hung && Clock::now() >= deadline))
    return {.response = {{Code::kAborted, death->description}}};
  runtime_->KillAsHung();
  return {.response = {{Code::kDeadlineExceeded,
                        fmt::format("TensorFlow did not answer within {:g} s, and was stopped",
                                    limit.count())}}};
}

RuntimeReply WorkerSession::Call(RuntimeCall call, Seconds limit) {
  Prepare(call);
  return Run(std::move(call), limit);
}

Request RunRequest(CallKind kind, const NamedTensors& feeds,
                   const std::vector<std::string>& fetches) {
  Request request{.kind = kind, .fetch_names = fetches};
  for (const auto& [name, tensor] : feeds) {
    request.feed_names.push_back(name);
    request.feeds.push_back(tensor);
  }
  return request;
}

}  // namespace tfreplay
