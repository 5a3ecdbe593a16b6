#include "replay/call_preparer.h"

#include <fmt/core.h>

#include "base/process.h"
#include "calls/whole_calls.h"
#include "core/byte_count.h"
#include "core/op_names.h"
#include "core/switch_names.h"
#include "replay/local_request.h"
#include "runtime/gpus.h"

namespace tfreplay {
namespace {

int LocalGpus(const ReplayedProcess& process) {
  const RuntimeInfo& runtime = process.runtime->info();
  return runtime.place.empty() ? runtime.physical_gpus : 0;
}

// Fits a serialised ConfigProto to the setup and to this machine.
std::string AdaptConfig(const std::string& config, const Settings& settings, int gpus) {
  return FitToGpus(settings.ApplyToConfig(LocalConfig(config)), gpus);
}

// TensorFlow would quietly use the CPU, and a pass would seem to vouch for the GPU.
void RefuseUnusableGpu(const RuntimeInfo& runtime) {
  const std::string sign = SignOfGpu(runtime);
  if (sign.empty()) return;
  throw Error(
      fmt::format("the program ran on a GPU, and TensorFlow {} finds none here, in spite of {}; "
                  "--verbose shows "
                  "why, and --set gpus=0 (or --base-set gpus=0) runs on the CPU",
                  runtime.version, sign));
}

}  // namespace

std::shared_ptr<ReplayedSession> CallPreparer::Find(CallId session) const {
  const auto found = sessions_.find(session);
  return found != sessions_.end() ? found->second.session : nullptr;
}

void CallPreparer::RemoveSessionsOf(ProcessId process) {
  std::erase_if(sessions_, [&](const auto& entry) { return entry.second.process == process; });
}

RunningCall CallPreparer::Prepare(CallBegin& begin, ReplayedProcess& process) {
  Request& request = begin.request;
  if (MakesSession(request.kind)) AddSession(begin, process);
  RunningCall call{.id = begin.id,
                   .ticket = begin.id,
                   .kind = request.kind,
                   .session_id = MakesSession(request.kind) ? begin.id : request.session,
                   .handle = request.handle,
                   .begin_ns = begin.time_ns,
                   .process = &process,
                   .signature = &signatures_.Of(begin)};
  call.session = Find(call.session_id);
  call.feed_bytes += ByteCount(request.feeds);
  if (call.session && RunsGraph(call.kind)) Plan(call, request);
  call.obstacle = ObstacleTo(call, request);
  if (call.obstacle == FindingId::kNone) Adapt(request, call);
  return call;
}

void CallPreparer::AddSession(const CallBegin& begin, const ReplayedProcess& process) {
  const bool takes_values = process.runtime->info().takes_supplies;
  const int32_t cores = process.recorded.machine.cores;
  const Supplied supplied{takes_values, takes_values && process.recorded.captures.draws,
                          takes_values && context_.survey.unrepeatable_queues.contains(begin.id),
                          cores != 0 && cores != UsableCores()};
  const auto adapt_config = [&settings = context_.settings,
                             gpus = LocalGpus(process)](const std::string& config) {
    return AdaptConfig(config, settings, gpus);
  };
  auto session = std::make_shared<ReplayedSession>(
      ReplayedSession::Context{context_.available, context_.survey.recorded_ops, context_.findings,
                               context_.files, supplied, adapt_config},
      begin.request);
  if (begin.request.kind == CallKind::kNewContext && !process.runtime->info().has_eager) {
    session->broken = context_.findings.Add(
        FindingCode::kUnsupportedEager,
        fmt::format("TensorFlow {} cannot run recorded eager calls", context_.available.version),
        "replay on TensorFlow 2.4 or later");
  }
  if (const auto nodes = context_.survey.ordered_nodes.find(begin.id);
      takes_values && nodes != context_.survey.ordered_nodes.end())
    session->ordered_nodes.assign(nodes->second.begin(), nodes->second.end());
  sessions_[begin.id] = {begin.process, std::move(session)};
}

void CallPreparer::Plan(RunningCall& call, const Request& request) const {
  if (RunsEagerly(call.kind)) {
    SessionModel::EagerCall eager = call.session->model().Describe(request);
    call.maker = std::move(eager.maker);
    call.plan = call.session->PlanFor(std::move(eager.effects));
    for (const Effects::Write& write : call.plan.effects().writes) {
      if (write.given_feed >= 0 && write.given_feed < std::ssize(request.feeds))
        call.given[write.given_feed] = request.feeds[write.given_feed];
    }
  } else {
    call.plan = call.session->PlanFor(*call.signature);
  }
  if (call.plan.uses_state() || call.plan.effects().takes_values)
    call.doubts.Add(Doubt::kMissing, call.process->gap);
}

FindingId CallPreparer::ObstacleTo(const RunningCall& call, const Request& request) {
  Findings& findings = context_.findings;
  if (call.kind <= CallKind::kUnknown || call.kind > CallKind::kEagerOps) {
    return findings.Add(FindingCode::kUnknownCall,
                        "is a kind of call that this tfreplay cannot replay", "upgrade tfreplay");
  }
  const auto files =
      call.plan.effects().uses_files ? Runtime::FileUse::kSome : Runtime::FileUse::kNone;
  FindingId refused = FindingId::kNone;
  if (const auto refusal = call.process->runtime->Refuses(request, files)) {
    refused = findings.Add(refusal->code, refusal->message, refusal->remedy);
    // A refusal fails the replay only if the call could otherwise have run.
    if (findings.Of(refused).verdict == Verdict::kUnverifiable) return refused;
  }
  if (call.kind == CallKind::kReset) return refused;
  if (!call.session)
    return findings.Add(FindingCode::kMissingSession,
                        "uses a session that the source does not hold",
                        "record the program from its start");
  ReplayedSession& session = *call.session;
  if (session.broken != FindingId::kNone) return session.broken;
  if (const auto broken = session.broken_handles.find(call.handle);
      broken != session.broken_handles.end())
    return broken->second;
  if (const FindingId obstacle = session.ObstacleTo(*call.signature); obstacle != FindingId::kNone)
    return obstacle;
  if (refused != FindingId::kNone) return refused;
  if (const Influence* op = session.OpThatNeedsNetwork(call.plan.effects());
      op != nullptr && call.process->runtime->info().place.empty()) {
    return findings.Add(
        FindingCode::kNeedsNetwork,
        fmt::format("runs {} ({}), which needs another process, and whose results the source does "
                    "not hold",
                    op->name, op->op),
        IsCollective(op->op) ? "record the whole program with `tfreplay record`, and keep "
                               "collectives out of jit_compile functions"
                             : "leave these calls out with --calls",
        op->op);
  }
  if (const FindingId obstacle = ObstacleInFeeds(session, request); obstacle != FindingId::kNone)
    return obstacle;
  return call.plan.abandoned();
}

FindingId CallPreparer::ObstacleInFeeds(ReplayedSession& session, const Request& request) {
  for (size_t i = 0; i < request.feeds.size(); ++i) {
    const Tensor& feed = request.feeds[i];
    if (feed.has_value() || session.model().StateOf(request.FeedHandle(i)) != nullptr) continue;
    const std::string dtype = DTypeName(feed.dtype());
    if (!RunsEagerly(request.kind)) {
      return context_.findings.Add(
          FindingCode::kMissingFeed,
          "feeds a " + dtype + " tensor whose elements could not be recorded",
          "feed ordinary tensors from host memory");
    }
    return context_.findings.Add(
        FindingCode::kMissingHandle,
        fmt::format("{} takes a {} that no recorded call made",
                    request.kind == CallKind::kExecute ? NameAt(request.targets, 0) : "an eager op",
                    dtype),
        "record from an earlier call; a handle from inside tf.py_function, or one packed for "
        "several devices, cannot be replayed",
        dtype);
  }
  return FindingId::kNone;
}

void CallPreparer::Adapt(Request& request, RunningCall& call) {
  SetupReport& setups = context_.setups;
  if (request.kind == CallKind::kNewSession) setups.CompareTargets(request.target);
  MakeLocal(request);
  request.places.clear();
  if (request.kind == CallKind::kAddFunction || RunsEagerly(request.kind))
    context_.settings.Uncompile(request.graph);
  if (call.session && request.switches.contains(kHasPeers)) call.session->has_peers = true;
  const auto tf32 = request.switches.find(kTf32);
  if (tf32 != request.switches.end()) setups.NoteRecordedTf32(tf32->second);
  context_.settings.ApplyToSwitches(request);
  for (Tensor& feed : request.feeds) call.process->handles.Translate(feed);
  if (MakesSession(request.kind)) {
    const auto before = Settings::Describe(request.config, call.process->recorded.environment);
    request.config = AdaptConfig(request.config, context_.settings, LocalGpus(*call.process));
    setups.CompareSettings(before, Settings::Describe(request.config, call.process->settings));
  }
  if (!call.session) return;

  for (const size_t feed : call.plan.effects().workspace_feeds) {
    if (feed < request.feeds.size()) call.session->workspaces.Translate(request.feeds[feed]);
  }
  if (request.kind == CallKind::kRemoveFunction) {
    for (const std::string& name : request.targets) call.session->RemoveFunction(name);
  } else if (RunsEagerly(request.kind)) {
    const ReplayedSession::Adapted& adapted = call.session->AdaptOps(request.graph);
    call.obstacle = adapted.incompatibility;
    setups.NoteMovedDevices(adapted.moved_devices);
  } else if (!request.graph.empty() && !context_.survey.refused_graphs.contains(call.id)) {
    // A graph that failed in the program is sent unchanged, and is not added to the model.
    if (request.kind != CallKind::kAddFunction) context_.settings.ApplyToGraph(request.graph);
    const ReplayedSession::Adapted adapted = call.session->AddGraph(request.graph);
    call.incompatibility = adapted.incompatibility;
    setups.NoteMovedDevices(adapted.moved_devices);
  }
}

void CallPreparer::NoteReply(const RunningCall& call, const Response& response) {
  if (!MakesSession(call.kind) || !call.recorded || !response.status.ok()) return;
  context_.settings.CheckDevices(response.devices);
  if (CountGpus(call.recorded->response.devices) > 0 && CountGpus(response.devices) == 0 &&
      !response.devices.empty() && !context_.settings.chooses_gpus())
    RefuseUnusableGpu(call.process->runtime->info());
  call.session->SetDevices(call.recorded->response.devices, response.devices);
  context_.setups.CompareDevices(call.recorded->response.devices, response.devices);
}

}  // namespace tfreplay
