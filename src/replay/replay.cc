#include "tfreplay/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "calls/call_range.h"
#include "calls/needless_calls.h"
#include "calls/summary.h"
#include "calls/whole_calls.h"
#include "core/assertion.h"
#include "replay/call_preparer.h"
#include "replay/collective_check.h"
#include "replay/idle_settings.h"
#include "replay/invocation_runner.h"
#include "replay/option_checks.h"
#include "replay/referee.h"
#include "replay/scheduler.h"
#include "replay/setup_report.h"
#include "replay/snapshot_calls.h"
#include "replay/survey.h"
#include "runtime/cluster_launcher.h"
#include "runtime/float64_launcher.h"
#include "runtime/gpus.h"
#include "runtime/worker_launchers.h"
#include "serving/prediction_log.h"

namespace tfreplay {
namespace {

constexpr Seconds kSendLimit{60};

// Recognises two errors that only a C++ program can get, and that leave the session unchanged. A
// local session's overloads with RunOptions return Unimplemented. Extend fails in a mode that the C
// API turns off.
bool WasRefusedOutright(const Request& request, const RunningCall& call) {
  if (!call.recorded || RunsGraph(request.kind)) return false;
  const Status& status = call.recorded->response.status;
  return (request.run_options && status.code == Code::kUnimplemented) ||
         (status.code == Code::kFailedPrecondition &&
          status.message.find("disable_optimize_for_static_graph") != std::string::npos);
}

// A program may make an eager context and never use it. That needs nothing of this TensorFlow.
bool IsIdleContextCall(const RunningCall& call) {
  const bool only_sets_up = call.kind == CallKind::kNewContext ||
                            call.kind == CallKind::kConfigure ||
                            call.kind == CallKind::kClearCaches;
  return only_sets_up && !call.process->runtime->info().has_eager;
}

// Whether the event can occur inside a call without implying that another call overlaps it.
bool ComesWithinCalls(const Event& event) {
  return std::holds_alternative<ValueTaken>(event) || std::holds_alternative<FileSeen>(event) ||
         std::holds_alternative<FileContent>(event) || std::holds_alternative<CallEnd>(event) ||
         std::holds_alternative<DatasetInvocation>(event);
}

// A replay has no base, and its referee comes as near to one as it can: the recorded settings.
std::unique_ptr<Referee> RefereeFor(const Recording& source, const ReplayOptions& options,
                                    const ReplayProbe* probe) {
  if (!options.target.empty()) return nullptr;
  if (probe == nullptr) {
    // But it keeps off a GPU that the user has turned off, which may not work.
    Setup recorded = options.setup;
    std::erase_if(recorded.settings, [](const auto& entry) { return entry.first != "gpus"; });
    return std::make_unique<Referee>(source, options, std::move(recorded), StateFrom::kSnapshots,
                                     Referee::Witness::kUnderTest);
  }
  const Setup* base = probe->setup_for_referee();
  return base != nullptr ? std::make_unique<Referee>(source, options, *base, StateFrom::kQuestion,
                                                     Referee::Witness::kBase)
                         : nullptr;
}

// Follows the stream, and keeps a runtime for each of its processes.
class Replayer {
 public:
  Replayer(Recording& source, const ReplayOptions& options, Launcher& launcher, ReplayProbe* probe)
      : source_(source),
        options_(options),
        launcher_(launcher),
        probe_(probe),
        settings_(options.setup.settings),
        files_(scratch_.path()),
        setups_(source.kind()),
        excuses_(findings_, files_),
        referee_(RefereeFor(source, options, probe)),
        review_(options, findings_, excuses_, result_, probe, referee_.get()),
        scheduler_(options, findings_, excuses_, review_, files_, probe) {}

  ReplayResult Run() {
    Prepare();
    Rewind();
    std::optional<Event> event;
    while (!stopped_ && !IsCalledOff() && (event = source_.Next())) {
      if (needless_.Covers(*event)) continue;
      if (!ComesWithinCalls(*event)) SubmitPending();
      // After the last call that is judged, only its snapshot matters.
      stopped_ = last_call_ >= options_.calls.last && !pending_ &&
                 !scheduler_.AnyOpenUpTo(options_.calls.last) &&
                 !std::holds_alternative<Snapshot>(*event) &&
                 !std::holds_alternative<HandlesReleased>(*event);
      if (!stopped_) std::visit([&](auto& content) { Handle(content); }, *event);
      if (!pending_ && invocations_ && invocations_->is_full())
        RunInvocations(InvocationRunner::Moment::kMidway);
    }
    if (!event) SubmitPending();
    if (!IsCalledOff()) RunInvocations(InvocationRunner::Moment::kAtEnd);
    scheduler_.Drain();
    if (!event) {
      for (auto& [id, process] : processes_) scheduler_.FinishProcess(process, ending_);
    }
    if (!review_.has_failed()) ReportIdleSettings(options_.setup, scheduler_.activity(), findings_);
    if (const Setup* base = probe_ != nullptr ? probe_->setup_for_referee() : nullptr;
        base != nullptr && !review_.has_failed())
      ReportIdleBase(options_.setup, *base, scheduler_.activity(), findings_);
    review_.Finish(survey_, IsCalledOff() ? CallReview::Extent::kStoppedOnPurpose
                                          : CallReview::Extent::kAllCalls);
    if (const auto note = scheduler_.activity().NoteOnNarrowOps()) result_.notes.push_back(*note);
    setups_.CompareTf32(options_.setup.settings);
    ReportGpuChange();
    result_.setup_differences = setups_.Finish();
    if (probe_ == nullptr && !libraries_.second.empty() && options_.target.empty())
      ComparePackages(libraries_.first, survey_.packages, libraries_.second, result_);
    result_.tensorflow_log = scheduler_.log_of_first_death();
    const auto xla = options_.setup.settings.find("xla");
    if (result_.verdict == Verdict::kDiverged && xla != options_.setup.settings.end() &&
        survey_.recorded_ops.Find("StatelessRandomGetKeyCounter") != nullptr) {
      result_.notes.emplace_back(
          "the graphs have stateless random ops, such as Keras's dropout, for which XLA may give "
          "other numbers than TensorFlow's kernels; that alone makes results diverge");
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool IsCalledOff() const {
    return (options_.fail_fast && review_.has_failed()) || (probe_ != nullptr && probe_->is_done());
  }

  [[nodiscard]] bool is_against_base() const {
    return probe_ != nullptr && probe_->reference() != Reference::kRecording;
  }

  void Rewind() {
    // A probe may want the earlier calls, and a custom kernel may keep state that no graph shows.
    if (options_.calls.first > 1 && probe_ == nullptr && survey_.libraries.Paths().empty())
      needless_ = NeedlessCalls(source_, options_.calls.first);
    source_.Rewind(TensorValues::kRead);
    if (auto* indexed = dynamic_cast<IndexedSource*>(&source_);
        options_.calls.first > 1 && indexed != nullptr)
      indexed->PassOver([needless = needless_](CallId id) { return needless.Contains(id); });
  }

  void ReportGpuChange() {
    result_.gpu_change = setups_.gpu_change();
    if (!result_.gpu_change || result_.gpu_change->replayed > 0) return;
    if (const std::vector<std::string> used = survey_.libraries.Paths();
        !used.empty() && !settings_.chooses_gpus()) {
      result_.notes.push_back(
          "if the GPU came from a plugin that you trust, add --load-library; the program loaded " +
          JoinSome(used, 4));
    }
    if (result_.verdict == Verdict::kDiverged && setups_.recorded_tf32() && !is_against_base()) {
      result_.notes.emplace_back(
          "recent GPUs multiply float32 with TensorFloat-32, which keeps three digits; on a GPU, "
          "`tfreplay explain --base-set gpus=0` tells whether that is the cause");
    }
  }

  void RunInvocations(InvocationRunner::Moment moment) {
    for (auto& [id, process] : processes_) invocations_->Run(process, moment);
  }

  void Prepare() {
    survey_ = SurveySource(source_, options_.calls, files_,
                           [&](const ProcessBegin& first) -> const AvailableOps& {
                             StartProcess(first);
                             return *available_;
                           });
    CheckRange(options_.calls, survey_.last_call);
    if (is_against_base()) {
      survey_.output_names.merge(survey_.variable_names);
      excuses_.HoldAgainstBase();
    }
    CheckOutputNames(options_, survey_.output_names);
    ending_ = survey_.ended_badly() ? Scheduler::Ending::kAbrupt : Scheduler::Ending::kOrderly;
    if (const auto& end = survey_.program_end; end && end->failed())
      result_.notes.push_back("the recorded program ended with " +
                              ExitStatus{end->exit_code, end->signal}.ToString() +
                              ", so it may not have made all its calls");
    if (!processes_.empty())
      ReportIdleSettings(options_.setup, survey_, processes_.begin()->second.runtime->info(),
                         findings_);
    excuses_.SetRecordedErrors(survey_.error_codes);
    if (available_)
      preparer_.emplace(CallPreparer::Context{*available_, survey_, settings_, findings_, setups_,
                                              excuses_.files()});
    if (preparer_) invocations_.emplace(*preparer_, scheduler_, review_.datasets(), own_calls_);
    if (const std::vector<std::string> used = survey_.libraries.Paths();
        available_ && !used.empty()) {
      available_->remedy +=
          ". If you trust them, add --load-package-ops for those of installed packages, or else "
          "--load-library for the op libraries that the program used: " +
          JoinSome(used, 4);
    }
    for (std::string& served : ServedModelsOf(source_)) result_.notes.push_back(std::move(served));
    result_.stateless_ops = survey_.stateless_ops;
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
    if (process.runtime) return;
    process.recorded = recorded;
    // A source that knows no settings, such as a stock log, takes them from this environment.
    Environment environment = CurrentEnvironment();
    process.settings =
        SteeringPart(recorded.tensorflow_version.empty() ? environment : recorded.environment);
    settings_.ApplyTo(process.settings);
    std::erase_if(environment, [](const auto& entry) { return SteersTensorFlow(entry.first); });
    for (const auto& [name, value] : process.settings) environment[name] = value;
    KeepOwnCudaFolder(environment);

    std::vector<fs::path> readable = source_.own_folders();
    readable.insert(readable.end(), options_.allow_read.begin(), options_.allow_read.end());
    Launch launch{.tensorflow = options_.setup.tensorflow,
                  .environment = std::move(environment),
                  .verbose = options_.setup.verbose,
                  .scratch = &scratch_,
                  .readable = std::move(readable),
                  .working_directory = recorded.working_directory,
                  .op_libraries = options_.setup.libraries.value_or(options_.load_libraries),
                  .takes_supplies = recorded.captures.values,
                  .notes_xla_clusters = TurnsOn(options_.setup, "xla")};
    if (probe_ != nullptr) probe_->Starting(launch);
    process.runtime = launcher_.Start(launch);
    if (probe_ != nullptr) probe_->Started(*process.runtime);
    setups_.CompareProcess(recorded, process.runtime->info());
    if (RunsInFloat64(options_.setup)) setups_.CompareSettings({}, {{"precision", "float64"}});
    if (available_) return;
    libraries_ = {recorded.tensorflow_library, process.runtime->info().library};
    NoteFirstRuntime(*process.runtime);
  }

  // All of a replay's runtimes load the same TensorFlow, so the first one describes them all.
  void NoteFirstRuntime(const Runtime& runtime) {
    const RuntimeInfo& info = runtime.info();
    available_.emplace(info);
    result_.tensorflow_version = info.version;
    std::ranges::move(runtime.notes(), std::back_inserter(result_.notes));
  }

  void Handle(ProcessBegin& event) { StartProcess(event); }
  void Handle(OpDefinitions& /*event*/) {}
  void Handle(ProgramEnd& /*event*/) {}
  void Handle(FileContent& /*event*/) {}
  void Handle(LibraryLoaded& /*event*/) {}
  void Handle(PackageLoaded& /*event*/) {}
  void Handle(FileSeen& event) { files_.Queue(std::move(event)); }

  void Handle(ValueTaken& event) {
    const bool may_be_pending =
        pending_ && pending_->call.process->recorded.process == event.process;
    if (may_be_pending && (event.call == CallId::kNone || event.call == pending_->call.id))
      pending_->call.AddValue(event);
    scheduler_.AddValue(event);
  }

  void Handle(DatasetInvocation& event) {
    if (processes_.contains(event.process)) invocations_->Add(std::move(event), CallId{last_call_});
  }

  void Handle(HandlesReleased& event) {
    const auto [process, session] = Find(event.process, event.session);
    if (!session) return;
    for (const HandleId handle : event.handles) session->Release(handle);
    scheduler_.SendInOrder(*process, ReleaseHandles{event.session, std::move(event.handles)});
  }

  void Handle(CallsLeftOut& event) {
    scheduler_.Drain();
    if (const auto session = Find(event.process, event.session).second) session->NoteLeftOut(event);
    review_.NoteLeftOut();
    const std::string note =
        "the recording leaves out earlier calls, so recorded values replaced the iterators, queues "
        "and random counters";
    if (std::ranges::count(result_.notes, note) == 0) result_.notes.push_back(note);
  }

  void Handle(Snapshot& event) {
    ++snapshots_;
    const auto [process, session] = Find(event.process, event.session);
    if (!session) return;
    // Against a base, variables are compared after every call, so only the tables are left to
    // check.
    if (is_against_base() && event.use == Snapshot::Use::kCompare)
      std::erase_if(event.entries, [](const auto& entry) { return entry.values.size() == 1; });
    const bool raced = event.raced;
    const bool compares = event.use == Snapshot::Use::kCompare;
    for (auto& [request, expected] : CallsFor(std::move(event), session->model(), own_calls_)) {
      CallBegin begin{CallId{UINT64_MAX - own_calls_++}, process->recorded.process, 0, 0,
                      std::move(request)};
      RunningCall call = preparer_->Prepare(begin, *process);
      call.id = session->last_writer;
      call.snapshot = compares ? snapshots_ : 0;
      call.snapshot_handle = begin.request.FeedHandle(0);
      if (raced)
        call.doubts.Add(
            Doubt::kRace,
            findings_.Add(FindingCode::kRacedSnapshot,
                          "depends on a snapshot that was taken while other threads were in calls",
                          "record the program from its start"));
      call.End({call.ticket, 0, std::move(expected)});
      scheduler_.Begin(std::move(call), std::move(begin.request));
    }
    scheduler_.Drain();
    review_.AfterSnapshot();
  }

  // Both are null unless both are known.
  std::pair<ReplayedProcess*, std::shared_ptr<ReplayedSession>> Find(ProcessId process_id,
                                                                     CallId session_id) {
    const auto process = processes_.find(process_id);
    auto session = process != processes_.end() ? preparer_->Find(session_id) : nullptr;
    return {session ? &process->second : nullptr, session};
  }

  void Handle(ProcessEnd& event) {
    const auto found = processes_.find(event.process);
    if (found == processes_.end()) return;
    review_.datasets().AddInvocations(event.dataset_invocations);
    invocations_->Run(found->second, InvocationRunner::Moment::kAtEnd);
    scheduler_.FinishProcess(found->second, ending_);
    preparer_->RemoveSessionsOf(event.process);
    processes_.erase(found);
  }

  void Handle(DirectoryChanged& event) {
    const auto process = processes_.find(event.process);
    if (process == processes_.end()) return;
    scheduler_.Drain();
    process->second.runtime->Send(ChangeDirectory{event.working_directory}, kSendLimit);
  }

  void Handle(SessionDeleted& event) {
    const auto process = processes_.find(event.process);
    if (process == processes_.end() || !preparer_->Remove(event.session)) return;
    scheduler_.Drain();
    process->second.runtime->Send(DeleteSession{event.session}, kSendLimit);
  }

  void Handle(Gap& event) {
    scheduler_.Drain();
    const FindingId finding = ReportLoss(event);
    if (const auto found = processes_.find(event.process); found != processes_.end())
      found->second.gap = finding;
    excuses_.files()->doubts.Add(Doubt::kMissing, finding);
  }

  void Handle(Damage& event) {
    ReportLoss(event);
    // A torn tail ends the file anyway, so the replay goes on to finish the open calls.
    stopped_ = result_.stopped_at_damage = event.kind != Damage::Kind::kTornTail;
  }

  FindingId ReportLoss(const Event& event) {
    const FindingId finding = findings_.Add(CodeOfLoss(event), DescribeLoss(event).value_or(""));
    findings_.BlameFile(finding);
    return finding;
  }

  void Handle(CallEnd& event) {
    if (pending_ && pending_->call.id == event.id) {
      pending_->call.End(std::move(event));
      return SubmitPending();
    }
    SubmitPending();
    if (const auto finished = scheduler_.End(std::move(event)))
      preparer_->NoteReply(finished->first, finished->second);
  }

  void Handle(CallBegin& event) {
    TFREPLAY_ASSERT(!pending_);
    const auto process = processes_.find(event.process);
    if (process == processes_.end() ||
        Number(event.id) <= std::exchange(last_call_, Number(event.id))) {
      Damage damage{.reason = "a call is out of place"};
      return Handle(damage);
    }
    if (options_.on_progress)
      options_.on_progress(last_call_, std::min(survey_.last_call, options_.calls.last));
    if (MakesSession(event.request.kind))
      invocations_->NoteConfig(event.process, event.request.config);
    RunningCall call = preparer_->Prepare(event, process->second);
    if (call.session && !process->second.recorded.captures.dataset_functions)
      review_.datasets().NoteUnsampled(event.request.graph, call.session->model().graph());
    pending_ = {std::move(call), std::move(event.request)};
  }

  // The answer is the service's, like the elements.
  bool AsksServiceForSize(const RunningCall& call) {
    if (call.maker.op != "DatasetCardinality") return false;
    scheduler_.Drain();  // A dataset gets its doubts when the call that made it is judged.
    const FindingId doubt = call.plan.OfCall()[Doubt::kPipeline];
    return doubt != FindingId::kNone && findings_.Of(doubt).code == FindingCode::kNeedsNetwork;
  }

  void SubmitPending() {
    if (!pending_) return;
    auto [call, request] = std::move(*pending_);
    pending_.reset();
    if (call.kind == CallKind::kClose && call.session)
      call.session->stays_open |= scheduler_.HoldsCallsOf(*call.session);
    if (WasRefusedOutright(request, call) || AsksServiceForSize(call) || IsIdleContextCall(call) ||
        (call.kind == CallKind::kClose && call.session && call.session->stays_open)) {
      scheduler_.Drain();
      return review_.Void(call);
    }
    const RunningCall identity = MakesSession(call.kind) ? call : RunningCall{};
    if (identity.recorded)
      invocations_->NoteDevices(call.process->recorded.process, call.recorded->response.devices);
    if (const auto response = scheduler_.Begin(std::move(call), std::move(request)))
      preparer_->NoteReply(identity, *response);
  }

  // Holds the latest call until the replay knows whether another call begins before it ends.
  struct Pending {
    RunningCall call;
    Request request;
  };

  Recording& source_;
  const ReplayOptions& options_;
  Launcher& launcher_;
  ReplayProbe* const probe_;
  const Settings settings_;
  const ScratchFolder scratch_;
  FileBundle files_;
  std::optional<AvailableOps> available_;
  Survey survey_;
  NeedlessCalls needless_;
  std::pair<fs::path, fs::path> libraries_;  // The recorded TensorFlow's, and this one's.
  SetupReport setups_;
  ReplayResult result_;
  Findings findings_;
  Excuses excuses_;
  std::unique_ptr<Referee> referee_;
  CallReview review_;
  std::map<ProcessId, ReplayedProcess> processes_;
  std::optional<CallPreparer> preparer_;  // Set if the source has any process.
  Scheduler scheduler_;
  std::optional<InvocationRunner> invocations_;  // Set with the preparer.
  std::optional<Pending> pending_;
  Scheduler::Ending ending_ = Scheduler::Ending::kOrderly;
  uint64_t last_call_ = 0;
  uint64_t own_calls_ = 0;
  uint64_t snapshots_ = 0;
  bool stopped_ = false;
};

ReplayResult ReplayOnNewWorkers(Recording& source, const ReplayOptions& options,
                                ReplayProbe* probe) {
  Launchers launchers;
  // A wrong --tf is an error even where the source has no process to start.
  launchers.installations.Find(options.setup.tensorflow);
  return Replay(source, options, launchers.fresh, probe);
}

}  // namespace

ReplayResult Replay(Recording& source, const ReplayOptions& options, Launcher& launcher,
                    ReplayProbe* probe) {
  CheckOptions(options);
  Float64Launcher in_float64(launcher);
  if (RunsInFloat64(options.setup)) return Replayer(source, options, in_float64, probe).Run();
  if (options.target.empty()) {
    ReplayResult result = Replayer(source, options, launcher, probe).Run();
    if (probe == nullptr && TookCollectives(result))
      CheckCollectives({&source}, options, launcher, result);
    return result;
  }
  ClusterLauncher cluster(launcher, {options.target, options.target_uses_files});
  return Replayer(source, options, cluster, probe).Run();
}

ReplayResult Replay(Recording& source, const ReplayOptions& options) {
  return ReplayOnNewWorkers(source, options, nullptr);
}

ReplayResult Replay(Recording& source, const ReplayOptions& options, ReplayProbe& probe) {
  return ReplayOnNewWorkers(source, options, &probe);
}

}  // namespace tfreplay
