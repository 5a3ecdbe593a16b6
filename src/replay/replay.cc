#include "tfreplay/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "calls/call_range.h"
#include "calls/whole_calls.h"
#include "graph/tensor_name.h"
#include "replay/local_request.h"
#include "replay/scheduler.h"
#include "replay/setup_report.h"
#include "replay/survey.h"

namespace tfreplay {
namespace {

constexpr Seconds kSendLimit{60};

void CheckOptions(const ReplayOptions& options) {
  const auto check = [](const ToleranceChoice& choice) {
    for (const double value : {choice.rtol.value_or(0), choice.atol.value_or(0)}) {
      if (!std::isfinite(value) || value < 0)
        throw Error(
            fmt::format("{} is no tolerance; give a number from 0 up, such as 1e-4", value));
    }
  };
  check(options.tolerance);
  for (const auto& [name, choice] : options.tolerance_by_output) check(choice);
  if (!(options.timeout_seconds.value_or(1) > 0))
    throw Error("--timeout must be more than 0 seconds");
  for (const fs::path& path : options.allow_read) {
    if (std::error_code ignored; !fs::exists(path, ignored))
      throw Error(fmt::format("--allow-read {} does not exist; check the path", path.native()));
  }
}

void CheckOutputNames(const ReplayOptions& options, const std::set<std::string>& outputs) {
  for (const auto& [name, choice] : options.tolerance_by_output) {
    const std::string full = TensorName::Parse(name).ToString();
    if (!outputs.contains(full)) {
      throw Error(fmt::format("a tolerance is given for {}, which no call fetches{}", name,
                              Suggestion(full, {outputs.begin(), outputs.end()})));
    }
  }
}

// Follows the stream: keeps track of processes and sessions, and readies each call for the
// scheduler.
class Replayer {
 public:
  Replayer(Recording& source, const ReplayOptions& options)
      : source_(source),
        options_(options),
        settings_(options.setup.settings),
        installation_(FindInstallation(options.setup.tensorflow)),
        setups_(source.kind()),
        excuses_(findings_),
        judge_(options, findings_, excuses_, result_),
        scheduler_(options, findings_, excuses_, judge_) {}

  ReplayResult Run() {
    Prepare();
    source_.Rewind(TensorValues::kRead);
    next_ = source_.Next();
    while (next_ && !stopped_ && !(options_.fail_fast && judge_.has_failed())) {
      Event event = std::move(*next_);
      next_ = source_.Next();
      std::visit([&](auto& content) { Handle(content); }, event);
      stopped_ |= began_last_call_ && !scheduler_.AnyOpenUpTo(options_.calls.last);
    }
    scheduler_.Drain();
    if (!next_ && !stopped_) {
      for (auto& [id, process] : processes_) scheduler_.FinishProcess(process, ending_);
    }
    judge_.Finish();
    result_.setup_differences = setups_.Finish();
    return std::move(result_);
  }

 private:
  void Prepare() {
    survey_ =
        SurveySource(source_, options_.calls, [&](const ProcessBegin& first) -> const Target& {
          StartProcess(first);
          return *target_;
        });
    CheckRange(options_.calls, survey_.last_call);
    CheckOutputNames(options_, survey_.output_names);
    const bool ended_well = survey_.program_end && survey_.program_end->exit_code == 0 &&
                            survey_.program_end->signal == 0;
    ending_ = ended_well || !survey_.program_end ? Scheduler::Ending::kOrderly
                                                 : Scheduler::Ending::kAbrupt;
    excuses_.SetRecordedErrors(survey_.error_codes);
    result_.total_calls = survey_.calls_in_range;
    result_.incompatibilities = survey_.incompatibilities;
    if (!survey_.incompatibilities.empty() && options_.on_incompatibilities)
      options_.on_incompatibilities(survey_.incompatibilities);
    if (!survey_.dropped_attrs.empty()) {
      result_.notes.push_back(
          "this TensorFlow ignores attrs that the graph sets: " +
          JoinSome({survey_.dropped_attrs.begin(), survey_.dropped_attrs.end()}, 8));
    }
  }

  void StartProcess(const ProcessBegin& recorded) {
    ReplayedProcess& process = processes_[recorded.process];
    if (process.worker) return;
    process.recorded = recorded;
    // A source that knows no settings, such as a stock log, takes them from this environment.
    Environment environment = CurrentEnvironment();
    process.settings =
        SteeringPart(recorded.tensorflow_version.empty() ? environment : recorded.environment);
    settings_.ApplyTo(process.settings);
    std::erase_if(environment, [](const auto& entry) { return SteersTensorFlow(entry.first); });
    for (const auto& [name, value] : process.settings) environment[name] = value;

    std::vector<fs::path> readable = source_.own_folders();
    readable.insert(readable.end(), options_.allow_read.begin(), options_.allow_read.end());
    process.worker =
        std::make_unique<Worker>(WorkerOptions{installation_, environment, options_.setup.verbose,
                                               &scratch_, readable, recorded.working_directory});
    const ipc::Ready& info = process.worker->info();
    setups_.CompareProcess(recorded, info.version);
    if (target_) return;
    target_.emplace(info);
    result_.tensorflow_version = info.version;
    if (options_.setup.settings.contains("onednn") && !info.has_onednn_switch) {
      result_.notes.emplace_back(
          "this TensorFlow has no switch for oneDNN, so `onednn` had no effect");
    }
    if (!info.landlock) {
      result_.notes.emplace_back(
          "this kernel has no Landlock, so only the redirection of libc's file functions confined "
          "the replay");
    }
  }

  void Handle(ProcessBegin& event) { StartProcess(event); }
  void Handle(OpDefinitions& /*event*/) {}
  void Handle(ProgramEnd& /*event*/) {}

  void Handle(ProcessEnd& event) {
    const auto found = processes_.find(event.process);
    if (found == processes_.end()) return;
    scheduler_.FinishProcess(found->second, ending_);
    std::erase_if(sessions_,
                  [&](const auto& entry) { return entry.second.process == event.process; });
    processes_.erase(found);
  }

  void Handle(DirectoryChanged& event) {
    const auto process = processes_.find(event.process);
    if (process == processes_.end()) return;
    scheduler_.Drain();
    process->second.worker->Send(ipc::ChangeDirectory{event.working_directory}, kSendLimit);
  }

  void Handle(SessionDeleted& event) {
    const auto process = processes_.find(event.process);
    if (sessions_.erase(event.session) == 0 || process == processes_.end()) return;
    scheduler_.Drain();
    process->second.worker->Send(ipc::DeleteSession{event.session}, kSendLimit);
  }

  void Handle(Gap& event) {
    scheduler_.Drain();
    const CauseId cause = ReportLoss(event);
    if (const auto found = processes_.find(event.process); found != processes_.end())
      found->second.gap = cause;
    excuses_.files().doubts.Add(Doubt::kMissing, cause);
  }

  void Handle(Damage& event) {
    ReportLoss(event);
    // After a torn tail nothing is left but to see how the unfinished calls go.
    stopped_ = event.kind != Damage::Kind::kTornTail;
  }

  CauseId ReportLoss(const Event& event) {
    const CauseId cause = findings_.Cause(Verdict::kUnverifiable, DescribeLoss(event).value_or(""));
    findings_.BlameFile(cause);
    return cause;
  }

  void Handle(CallEnd& event) {
    if (const auto finished = scheduler_.End(std::move(event)))
      NoteReply(finished->first, finished->second);
  }

  void Handle(CallBegin& event) {
    began_last_call_ |= Number(event.id) >= options_.calls.last;
    const auto process = processes_.find(event.process);
    if (process == processes_.end() ||
        Number(event.id) <= std::exchange(last_call_, Number(event.id))) {
      Damage damage{.reason = "a call is out of place"};
      return Handle(damage);
    }
    RunningCall call = Identify(event, process->second);
    if (auto* end = next_ ? std::get_if<CallEnd>(&*next_) : nullptr;
        end != nullptr && end->id == call.id) {
      call.recorded = std::move(*end);
      next_ = source_.Next();
    }
    Request& request = event.request;
    if (WasRefusedOutright(request, call)) return judge_.Void(call);
    if (const CauseId obstacle = ObstacleTo(call, request); obstacle != CauseId::kNone)
      return scheduler_.Skip(call, obstacle);
    Adapt(request, call);
    const RunningCall identity = call.kind == CallKind::kNewSession ? call : RunningCall{};
    if (const auto response = scheduler_.Begin(std::move(call), std::move(request)))
      NoteReply(identity, *response);
  }

  RunningCall Identify(const CallBegin& event, ReplayedProcess& process) {
    static const CallPlan kNoEffects;
    const Request& request = event.request;
    RunningCall call{.id = event.id,
                     .kind = request.kind,
                     .session_id = request.session,
                     .handle = request.handle,
                     .begin_ns = event.time_ns,
                     .process = &process,
                     .signature = &signatures_.Of(event),
                     .plan = &kNoEffects};
    for (const Tensor& feed : request.feeds) call.feed_bytes += feed.bytes().size();
    if (request.kind == CallKind::kNewSession && target_) {
      call.session_id = event.id;
      const ReplayedSession::Context context{*target_, survey_.recorded_ops, findings_,
                                             excuses_.files()};
      sessions_[event.id] = {event.process,
                             std::make_shared<ReplayedSession>(context, !request.target.empty())};
    }
    if (const auto found = sessions_.find(call.session_id); found != sessions_.end())
      call.session = found->second.session;
    if (call.session && RunsGraph(call.kind)) call.plan = &call.session->PlanFor(*call.signature);
    if (call.plan->uses_state()) call.doubts.Add(Doubt::kMissing, process.gap);
    return call;
  }

  // Refusals that only C++ can provoke, and that change nothing: a local session has overloads with
  // RunOptions only to say that it has not, and the C API turns off the mode that forbids Extend.
  static bool WasRefusedOutright(const Request& request, const RunningCall& call) {
    if (!call.recorded || RunsGraph(request.kind)) return false;
    const Status& status = call.recorded->response.status;
    return (request.run_options && status.code == Code::kUnimplemented) ||
           (status.code == Code::kFailedPrecondition &&
            status.message.find("disable_optimize_for_static_graph") != std::string::npos);
  }

  CauseId ObstacleTo(const RunningCall& call, const Request& request) {
    const auto unverifiable = [&](const std::string& why, const std::string& remedy) {
      return findings_.Cause(Verdict::kUnverifiable, why, remedy);
    };
    if (call.kind <= CallKind::kUnknown || call.kind > CallKind::kFinalize) {
      return unverifiable("is a kind of call that this tfreplay cannot replay", "upgrade tfreplay");
    }
    if (call.kind == CallKind::kReset) return CauseId::kNone;
    if (!call.session)
      return unverifiable("uses a session that the source does not hold",
                          "record the program from its start");
    ReplayedSession& session = *call.session;
    if (session.broken != CauseId::kNone) return session.broken;
    if (const auto broken = session.broken_handles.find(call.handle);
        broken != session.broken_handles.end())
      return broken->second;
    if (const CauseId obstacle = session.ObstacleTo(*call.signature); obstacle != CauseId::kNone)
      return obstacle;
    if (NeedsUnknownLayout(call.process->worker->info(), request))
      return findings_.Cause(Verdict::kIncompatible, kNoTensorConnections);
    if (const auto feed = std::ranges::find(request.feeds, false, &Tensor::has_value);
        feed != request.feeds.end()) {
      return unverifiable(
          "feeds a " + DTypeName(feed->dtype()) + " tensor whose elements could not be recorded",
          "feed ordinary tensors from host memory");
    }
    return call.plan->abandoned();
  }

  void Adapt(Request& request, RunningCall& call) {
    if (request.kind == CallKind::kNewSession && !request.target.empty())
      setups_.NoteRemoteTarget(request.target);
    MakeLocal(request);
    for (Tensor& feed : request.feeds) call.process->handles.Translate(feed);
    if (request.kind == CallKind::kNewSession) {
      const ReplayedProcess& process = *call.process;
      const auto before = Settings::Describe(request.config, process.recorded.environment);
      request.config = settings_.ApplyToConfig(request.config);
      setups_.CompareSettings(before, Settings::Describe(request.config, process.settings));
    }
    // A graph that the program's TensorFlow refused is offered as it was, and not learnt.
    if (!request.graph.empty() && call.session && !survey_.refused_graphs.contains(call.id)) {
      const ReplayedSession::Adapted adapted = call.session->AddGraph(request.graph);
      call.incompatibility = adapted.incompatibility;
      setups_.NoteMovedDevices(adapted.moved_devices);
    }
  }

  void NoteReply(const RunningCall& call, const Response& response) {
    if (call.kind != CallKind::kNewSession || !call.recorded || !response.status.ok()) return;
    settings_.CheckDevices(response.devices);
    call.session->SetDevices(call.recorded->response.devices, response.devices);
    setups_.CompareDevices(call.recorded->response.devices, response.devices);
  }

  struct OwnedSession {
    ProcessId process;
    std::shared_ptr<ReplayedSession> session;
  };

  Recording& source_;
  const ReplayOptions& options_;
  const Settings settings_;
  const Installation installation_;
  const ScratchFolder scratch_;
  std::optional<Target> target_;
  Survey survey_;
  SetupReport setups_;
  ReplayResult result_;
  Findings findings_;
  Excuses excuses_;
  Judge judge_;
  Signatures signatures_;
  std::map<ProcessId, ReplayedProcess> processes_;
  std::map<CallId, OwnedSession> sessions_;
  Scheduler scheduler_;

  std::optional<Event> next_;
  Scheduler::Ending ending_ = Scheduler::Ending::kOrderly;
  uint64_t last_call_ = 0;
  bool began_last_call_ = false;
  bool stopped_ = false;
};

}  // namespace

ReplayResult Replay(Recording& source, const ReplayOptions& options) {
  CheckOptions(options);
  return Replayer(source, options).Run();
}

}  // namespace tfreplay
