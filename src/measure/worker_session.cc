#include "measure/worker_session.h"

#include <fmt/core.h>
#include <algorithm>
#include "runtime/settings.h"

namespace tfreplay {
namespace {

constexpr CallId kSession{1};
constexpr Seconds kStartLimit{120};

Settings SettingsFor(const ClusterOptions& options) {
  if (!(options.timeout_seconds > 0) || options.cpu_cores < 0 || options.gpus.value_or(0) < 0 ||
      options.warmup_runs < 0)
    throw Error("a cluster's timeout must be above 0, and its counts cannot be negative");
  Settings::Values values = options.setup.settings;
  if (options.cpu_cores > 0) {
    for (const char* key : {"threads", "inter_threads"})
      values.emplace(key, std::to_string(options.cpu_cores));
  }
  if (options.gpus) values.emplace("gpus", std::to_string(*options.gpus));
  return Settings(values);
}

}  // namespace

WorkerSession::WorkerSession(const ClusterOptions& options) : settings_(SettingsFor(options)) {
  WorkerOptions worker{.installation = FindInstallation(options.setup.tensorflow),
                       .verbose = options.setup.verbose,
                       .op_libraries = options.load_libraries};
  settings_.ApplyTo(worker.environment);
  if (options.confine_to) {
    worker.scratch = &scratch_.emplace();
    worker.readable = *options.confine_to;
  }
  worker_.emplace(worker);
  const Request request{.kind = CallKind::kNewSession,
                        .config = settings_.ApplyToConfig(options.config)};
  Response response = Call({.request = request}, kStartLimit).response;
  if (!response.status.ok()) throw Error("cannot make a session: " + response.status.ToString());
  settings_.CheckDevices(response.devices);
  devices_ = std::move(response.devices);
}

ipc::Reply WorkerSession::Call(ipc::Call call, Seconds limit) {
  const CallId id = call.id = CallId{++last_id_};
  if (id != kSession) call.request.session = kSession;
  settings_.ApplyToGraph(call.request.graph);
  worker_->Send(std::move(call), std::max(limit, kStartLimit));
  if (auto reply = worker_->Await(id, limit)) return std::move(*reply);
  if (const auto death = worker_->death())
    return {.response = {{Code::kAborted, death->description}}};
  Kill();
  return {.response = {{Code::kDeadlineExceeded,
                        fmt::format("TensorFlow did not answer within {:g} s, and was stopped",
                                    limit.count())}}};
}

void WorkerSession::MeterMemory(ipc::MeterMemory::Action action) {
  worker_->Send(ipc::MeterMemory{action}, kStartLimit);
}

Request RequestFor(const ClusterStep& step) {
  Request request{.kind = CallKind::kRun, .fetch_names = step.fetches, .targets = step.targets};
  for (const auto& [name, tensor] : step.feeds) {
    request.feed_names.push_back(name);
    request.feeds.push_back(tensor);
  }
  return request;
}

ipc::Burst BurstFor(const Repetition& repetition) {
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

ClusterRun RunOf(ipc::Reply reply) {
  if (reply.run_ns.empty()) reply.run_ns = {reply.duration_ns};
  return {std::move(reply.response.outputs), std::move(reply.response.run_metadata), reply.start_ns,
          reply.duration_ns, std::move(reply.run_ns)};
}

}  // namespace tfreplay
