// A recording is measured by replaying it, so that each call meets the state that it met.
#include <fmt/core.h>
#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <variant>
#include "base/text.h"
#include "calls/call_range.h"
#include "calls/signatures.h"
#include "calls/whole_calls.h"
#include "measure/subject.h"
#include "measure/timed_calls.h"
#include "replay/probe.h"
#include "trace/trace_options.h"

namespace tfreplay {
namespace {

using GroupKey = std::tuple<CallId, CallKind, Signature>;
using GroupIndex = std::map<GroupKey, size_t, std::less<>>;
using MeterAction = MeterMemory::Action;

constexpr Seconds kLeastLimit{60};

// Whether running it again leaves every later result as it was.
bool CanRepeat(const RunningCall& call) {
  const Effects& effects = call.plan.effects();
  return call.kind != CallKind::kPRun && effects.writes.empty() && !effects.may_block &&
         !effects.yields_handles && !effects.uses_files && call.made.empty();
}

void AskForTrace(RuntimeCall& command, TraceLevel level) {
  Request& request = command.request;
  if (request.kind == CallKind::kRun)
    request.run_options = WithTraceLevel(request.run_options.value_or(""), level);
  request.wants_metadata = request.kind == CallKind::kRun || request.kind == CallKind::kRunCallable;
  command.times_kernels = !request.wants_metadata;
}

// A callable keeps the options that it was made with.
void SetTraceLevel(Request& request, TraceLevel level) {
  if (TraceLevelOf(request.run_options.value_or("")) == level) return;
  request.run_options = WithTraceLevel(request.run_options.value_or(""), level);
  if (request.kind == CallKind::kMakeCallable)
    request.callable_options = WithRunOptions(request.callable_options, *request.run_options);
}

class Probe final : public ReplayProbe {
 public:
  Probe(const GroupIndex& groups, const ReplayOptions& options, Pass pass, CallObserver& observer)
      : groups_(groups),
        options_(options),
        is_traced_(pass == Pass::kTraced),
        observer_(observer) {}

  void Starting(Launch& launch) override { launch.observes_kernels = is_traced_; }

  void Sending(const RunningCall& call, RuntimeCall& command) override {
    if (is_traced_)
      call.process->runtime->Send(
          MeterMemory{MakesSession(call.kind) ? MeterAction::kStart : MeterAction::kClearPeak},
          kLeastLimit);
    // Times come from untraced runs, even where the program traced its own.
    SetTraceLevel(command.request, is_traced_ && call.kind == CallKind::kMakeCallable
                                       ? TraceLevel::kSoftware
                                       : TraceLevel::kNone);
    if (!IsMeasured(call)) return;
    if (is_traced_ && observer_.WantsTrace(GroupOf(call))) {
      if (profiled_ == CallId::kNone) profiled_ = call.ticket;
      AskForTrace(command, profiled_ == call.ticket ? level_ : TraceLevel::kSoftware);
    }
    if (CanRepeat(call)) repeatable_[call.ticket] = command;
  }

  void Answered(const RunningCall& call, const RuntimeReply& reply) override {
    const auto command = repeatable_.extract(call.ticket);
    if (profiled_ == call.ticket) profiled_ = CallId::kNone;
    level_ = std::max(level_, LevelFor(reply.response.devices));
    if (!IsMeasured(call)) return;
    const Code code = reply.response.status.code;
    FinishedCall finished{
        code == Code::kOk ? GroupOf(call) : std::nullopt,
        {call.id, call.process->recorded.process, DescribeCall(call.kind, *call.signature),
         reply.start_ns, reply.start_ns + reply.duration_ns, code},
        {RunOf(reply), 1, reply.peak_bytes}};
    if (command && finished.group)
      finished.repeat = [&](const Repetition& repetition) {
        return Repeat(call, command.mapped(), repetition, reply.duration_ns);
      };
    finished.while_frozen = [&runtime =
                                 *call.process->runtime](const std::function<void()>& action) {
      runtime.Freeze(true);
      action();
      runtime.Freeze(false);
    };
    observer_.Finished(finished);
  }

  [[nodiscard]] const std::set<std::string>& failed_repeats() const { return failed_repeats_; }
  // Why TensorFlow died in a repeat, if it did.
  [[nodiscard]] const std::optional<Runtime::Death>& death() const { return death_; }

 private:
  [[nodiscard]] bool IsMeasured(const RunningCall& call) const {
    return RunsGraph(call.kind) && !call.is_ours() && options_.calls.Contains(call.id);
  }

  [[nodiscard]] std::optional<size_t> GroupOf(const RunningCall& call) const {
    if (!call.recorded || !call.recorded->response.status.ok()) return std::nullopt;
    const auto found = groups_.find(std::tie(call.session_id, call.kind, *call.signature));
    return found != groups_.end() ? std::optional(found->second) : std::nullopt;
  }

  std::optional<Timing> Repeat(const RunningCall& call, RuntimeCall command, Repetition repetition,
                               int64_t first_ns) {
    if (command.supply) repetition.threads = 1;
    command.burst = BurstFor(repetition);
    const Seconds usual = std::max<Seconds>(
        kLeastLimit, 20 * repetition.threads * std::chrono::nanoseconds(first_ns));
    const Seconds limit =
        LimitFor(repetition, options_.timeout_seconds ? Seconds(*options_.timeout_seconds) : usual);
    Runtime& runtime = *call.process->runtime;
    if (is_traced_) runtime.Send(MeterMemory{MeterAction::kClearPeak}, limit);
    runtime.Send(std::move(command), limit);
    auto reply = runtime.Await(call.ticket, limit);
    if (!reply && !death_) {
      if (!runtime.death()) runtime.KillAsHung();
      death_ = runtime.death();
      death_->description =
          fmt::format("call {}, when it was repeated: {}", Number(call.id), death_->description);
    }
    if (reply && !reply->response.status.ok())
      failed_repeats_.insert(fmt::format("{} failed when it was repeated: {}",
                                         DescribeCall(call.kind, *call.signature),
                                         Abridged(reply->response.status.ToString(), 200)));
    if (!reply || !reply->response.status.ok()) return std::nullopt;
    const int64_t peak_bytes = reply->peak_bytes;
    return Timing{RunOf(std::move(*reply)), repetition.threads, peak_bytes};
  }

  const GroupIndex& groups_;
  const ReplayOptions& options_;
  const bool is_traced_;
  CallObserver& observer_;
  std::map<CallId, RuntimeCall> repeatable_;
  TraceLevel level_ = TraceLevel::kSoftware;
  std::set<std::string> failed_repeats_;
  CallId profiled_ = CallId::kNone;  // The one open call that is traced in full.
  std::optional<Runtime::Death> death_;
};

std::string FindingText(const Finding& finding) {
  const std::string where =
      finding.call == CallId::kNone
          ? ""
          : fmt::format("call {} ({}): ", Number(finding.call), finding.call_description);
  return where + finding.message + (finding.remedy.empty() ? "" : "\nremedy: " + finding.remedy);
}

class RecordedCalls final : public Subject {
 public:
  RecordedCalls(SourceOpener open, ReplayOptions options)
      : open_(std::move(open)), options_(std::move(options)) {
    uint64_t last_call = 0;
    ForEachCall(
        *open_(), TensorValues::kSkip,
        [&](const WholeCall& call) {
          last_call = std::max(last_call, Number(call.begin.id));
          if (call.begin.request.kind == CallKind::kAddFunction)
            functions_.insert(NameAt(call.begin.request.targets, 0));
          if (RunsGraph(call.begin.request.kind) && options_.calls.Contains(call.begin.id) &&
              call.end && !call.failed())
            Count(call);
        },
        [&](const Event& event) {
          if (const auto* process = std::get_if<ProcessBegin>(&event);
              process != nullptr && version_.empty())
            version_ = process->tensorflow_version;
          has_losses_ |= last_call < options_.calls.last && DescribeLoss(event);
        });
    CheckRange(options_.calls, last_call);
    FinishGroups();
  }

  [[nodiscard]] const std::vector<CallGroup>& groups() const override { return groups_; }
  [[nodiscard]] std::string recorded_version() const override { return version_; }
  [[nodiscard]] bool is_model() const override { return false; }

  PassResult Run(const Setup& setup, Pass pass, CallObserver& observer) const override {
    ReplayOptions options = options_;
    options.setup = setup;
    Probe probe(index_, options, pass, observer);
    const ReplayResult result = Replay(*open_(), options, probe);
    PassResult pass_result{.tensorflow_version = result.tensorflow_version,
                           .verdict = result.verdict,
                           .notes = result.notes,
                           .coverage = result.coverage,
                           .has_losses = has_losses_ || result.stopped_at_damage,
                           .stopped_at_damage = result.stopped_at_damage};
    pass_result.notes.insert(pass_result.notes.end(), probe.failed_repeats().begin(),
                             probe.failed_repeats().end());
    const auto chief = std::ranges::find(result.findings, result.verdict, &Finding::verdict);
    if (chief != result.findings.end()) pass_result.finding = FindingText(*chief);
    if (const auto& death = probe.death()) {
      pass_result.verdict = death->hung ? Verdict::kTimedOut : Verdict::kCrashed;
      pass_result.finding = death->description;
    }
    return pass_result;
  }

 private:
  void Count(const WholeCall& call) {
    const Request& request = call.begin.request;
    auto found = index_.find(std::tie(request.session, request.kind, *call.signature));
    if (found == index_.end()) {
      found =
          index_.emplace(GroupKey{request.session, request.kind, *call.signature}, groups_.size())
              .first;
      groups_.push_back({DescribeCall(request.kind, *call.signature), request.kind, request.session,
                         call.begin.id});
    }
    ++groups_[found->second].calls;
    const std::string op = NameAt(request.targets, 0);
    const bool is_plain_op =
        RunsEagerly(request.kind) && !functions_.contains(op) && !op.ends_with("PartitionedCall");
    has_run_graph_ |= !is_plain_op;
    if (is_plain_op) late_op_calls_[found->second] += has_run_graph_ ? 1 : 0;
  }

  // Beside functions or Sessions, an op is part of the work only if it goes on being called.
  void FinishGroups() {
    for (const auto& [group, late_calls] : late_op_calls_) {
      const uint64_t fewest = groups_[group].kind == CallKind::kEagerOps ? 2 : 10;
      groups_[group].is_startup =
          has_run_graph_ && late_calls < std::max(fewest, groups_[group].calls / 2);
    }
    std::map<std::string, std::set<CallId>> sessions;
    for (const CallGroup& group : groups_) sessions[group.description].insert(group.session);
    for (CallGroup& group : groups_) {
      if (sessions[group.description].size() > 1)
        group.description += fmt::format(" (session {})", Number(group.session));
    }
  }

  SourceOpener open_;
  ReplayOptions options_;
  std::string version_;
  std::vector<CallGroup> groups_;
  GroupIndex index_;
  std::set<std::string> functions_;
  bool has_losses_ = false;
  bool has_run_graph_ = false;
  std::map<size_t, uint64_t> late_op_calls_;  // By group, after the first function or Session call.
};

}  // namespace

std::unique_ptr<Subject> RecordedSubject(SourceOpener open, const ReplayOptions& options) {
  return std::make_unique<RecordedCalls>(std::move(open), options);
}

}  // namespace tfreplay
