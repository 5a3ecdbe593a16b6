#include "replay/call_review.h"

#include <fmt/core.h>

#include "calls/whole_calls.h"
#include "core/dtype.h"
#include "core/op_names.h"
#include "replay/coverage.h"
#include "replay/influence_doubts.h"
#include "replay/same_error.h"
#include "replay/supply.h"
#include "replay/tolerances.h"
#include "tensor/summary_numbers.h"
#include "tensor/table_entries.h"

namespace tfreplay {
namespace {

using Completion = CallPlan::Completion;

// Marks as broken the session, callable or partial run that the call should have made or advanced.
void BreakWhatItMakes(const RunningCall& call, FindingId reason) {
  if (!call.session || call.kind == CallKind::kRun || call.kind == CallKind::kRunCallable ||
      RunsEagerly(call.kind))
    return;
  const bool shapes_session = MakesSession(call.kind) || call.kind == CallKind::kCreate ||
                              call.kind == CallKind::kExtend || call.kind == CallKind::kAddFunction;
  if (shapes_session && call.session->broken == FindingId::kNone) call.session->broken = reason;
  call.session->broken_handles.emplace(call.kind == CallKind::kPRun ? call.handle : call.id,
                                       reason);
}

// A replayed invocation's resources and datasets do not exist. That fails an op that needs one and
// that no tap reaches, as inside an XLA program. Nor can a later version read TensorFlow 1's ragged
// variants.
bool LacksState(const DatasetInvocation& invocation, const Status& status) {
  const auto takes = [&](DType dtype) {
    return std::ranges::count(invocation.arguments, dtype, &Tensor::dtype) +
               std::ranges::count(invocation.captured, dtype, &Tensor::dtype) >
           0;
  };
  const bool is_missing =
      status.code == Code::kNotFound || status.code == Code::kFailedPrecondition;
  const auto mentions = [&](const char* words) {
    return status.message.find(words) != std::string::npos;
  };
  // "esource" matches both "Resource" and "resource".
  return (takes(DType::kResource) && (is_missing || mentions("esource"))) ||
         (takes(DType::kVariant) &&
          (mentions("must be a Dataset") || mentions("doesn't hold a RaggedTensorVariant")));
}

// A call that only sets a pipeline up has the writes of the pipeline's functions. Those come later,
// and not at all in a replay that takes the recorded elements.
void DoubtWhatDatasetWrites(const RunningCall& call, Findings& findings) {
  const Effects& effects = call.plan.effects();
  const bool only_sets_up =
      RunsEagerly(call.kind) ? IsPipelineStage(call.maker.op)
                             : std::ranges::any_of(effects.writes, &Effects::Write::keeps_reading);
  if (!effects.builds_pipeline || !only_sets_up) return;
  for (const Effects::Write& write : effects.writes) {
    const Influence& written = effects.influences[write.state];
    if (!IsVariableOrTable(written.kind) || write.replaces) continue;
    call.plan.StateOf(write.state)->written_by_dataset = DependenceOn(
        FindingCode::kDatasetTiming, written, "which a dataset's function changes at no fixed time",
        "use it only in the dataset, or only outside it", findings);
  }
}

// An op that fails cancels a dequeue beside it. The recorded cancellation then comes at once in a
// replay, and may be reported in place of its cause.
bool RepeatsRecordedCancellation(const RunningCall& call, const Status& replayed) {
  return !call.recorded->response.status.ok() && replayed.code == Code::kCancelled &&
         std::ranges::any_of(call.values, [&](const RunningCall::Value& taken) {
           const Status& given = taken.value.status;
           return given.code == replayed.code &&
                  replayed.message.find(given.message) != std::string::npos;
         });
}

}  // namespace

CallReview::CallReview(const ReplayOptions& options, Findings& findings, Excuses& excuses,
                       ReplayResult& result, ReplayProbe* probe, Referee* referee)
    : options_(options),
      findings_(findings),
      excuses_(excuses),
      result_(result),
      probe_(probe),
      judge_(options, probe != nullptr ? probe->reference() : Reference::kRecording, findings,
             result),
      drift_(judge_.Drift()),
      // Only a locked base in float64 has no referee.
      appeals_(
          referee, options.calls,
          probe != nullptr && probe->reference() == Reference::kLockedBase && referee == nullptr),
      resyncs_(referee != nullptr && probe == nullptr) {}

JudgedCall CallReview::Open(const RunningCall& call) const {
  JudgedCall judged = call.Judged();
  judged.is_chosen = options_.calls.Contains(call.id);
  judged.effects = &call.plan.effects();
  judged.updated_variables = UpdatedVariables(call.plan.effects());
  // Where the pipelines ran again, the sample must neither repeat a failure nor widen the range.
  if (call.dataset_function != nullptr)
    judged.is_chosen =
        datasets_.is_relied_on() || (!is_partial_ && !has_failed_call_) || call.is_ahead_of_calls;
  return judged;
}

void CallReview::Conclude(const RunningCall& call, const JudgedCall& judged) {
  if (probe_ != nullptr) {
    const auto worst = std::ranges::max_element(
        judged.findings, {}, [&](FindingId finding) { return findings_.Of(finding).verdict; });
    probe_->Concluded(call, worst != judged.findings.end() ? &findings_.Of(*worst) : nullptr);
  }
  if (call.dataset_function != nullptr) return ConcludeInvocation(call, judged);
  has_failed_call_ |= judged.is_chosen && judged.verdict >= Verdict::kDiverged;
  if (!judged.is_chosen) {
    // A graph that does not load is reported even if no chosen call needs the part that fails.
    if (call.incompatibility != FindingId::kNone) findings_.BlameFile(call.incompatibility);
    return;
  }
  auto* writer = call.session ? &call.session->judged_writer : nullptr;
  if (judged.is_snapshot) {
    omissions_.NoteSnapshot(call);
    return judge_.ConcludeSnapshot(
        judged, writer != nullptr && writer->first == call.id ? &writer->second : nullptr);
  }
  if (writer != nullptr && (writer->first == CallId::kNone || call.plan.writes_variables()))
    *writer = {call.id, judged.verdict};
  judge_.Conclude(judged);
}

// An invocation is no call of the program's, so it changes no call's verdict.
void CallReview::ConcludeInvocation(const RunningCall& call, const JudgedCall& judged) {
  DatasetLedger::Function& function = *call.dataset_function;
  if (!judged.is_chosen) return;
  if (judged.verdict == Verdict::kUnverifiable) {
    // Which ops of a failed invocation ran is a matter of timing.
    const bool has_failed = call.recorded && !call.recorded->response.status.ok();
    function.is_in_doubt |= !has_failed;
    return function.NoteUnchecked("it " + findings_.Of(*judged.findings.begin()).message);
  }
  function.checked_invocations += call.kind == CallKind::kRun ? 1 : 0;
  std::vector<FindingId> fresh;
  std::ranges::copy_if(judged.findings, std::back_inserter(fresh),
                       [&](FindingId finding) { return !findings_.IsReported(finding); });
  judge_.ConcludeSnapshot(judged, nullptr);
  for (const FindingId finding : fresh)
    findings_.Describe(finding, "the dataset function " + function.label);
}

void CallReview::NotChecked(const RunningCall& call, FindingId reason, JudgedCall judged) {
  for (const auto& made : call.made) made->absent = reason;
  judge_.Blame(judged, reason);
  Doubts doubts = call.doubts;
  doubts.Add(findings_.Of(reason).verdict >= Verdict::kDiverged ? Doubt::kBroken : Doubt::kMissing,
             reason);
  call.plan.ApplyWrites(doubts, Completion::kPartial, drift_);
  BreakWhatItMakes(call, reason);
  Conclude(call, judged);
}

FindingId CallReview::ObstacleToComparing(const RunningCall& call, const RuntimeReply& reply,
                                          FindingId lacks_file) {
  const Status& status = reply.response.status;
  if (!call.recorded) {
    return findings_.Add(
        FindingCode::kUnfinishedCall,
        "never finished in the program, so there is nothing to compare; in the replay it " +
            StatusText(status),
        "", "answered");
  }
  if (lacks_file != FindingId::kNone) return lacks_file;
  if (const auto& op = reply.supply_use.unsupplied; op && !status.ok()) {
    if (const FindingId excuse = excuses_.ForBlocking(call); excuse != FindingId::kNone)
      return excuse;
    return findings_.Add(
        FindingCode::kMissingValue,
        fmt::format("runs {} ({}), for which the recording holds no result here", op->node, op->op),
        "the replay may have taken another branch; if not, record with the op on the CPU, or on "
        "TensorFlow 2.10 or later",
        "any op");
  }
  const Response& recorded = call.recorded->response;
  if (recorded.known >= Known::kNothing) {
    // A call that only sets a session up need only succeed.
    if (status.ok() && !RunsGraph(call.kind)) return FindingId::kNone;
    return findings_.Add(FindingCode::kMissingResult,
                         "has no recorded result to compare with; here it " + StatusText(status),
                         "record the model first, with `tfreplay run MODEL -o FILE`");
  }
  if (EndAlike(recorded, reply.response)) return FindingId::kNone;
  if (RepeatsRecordedCancellation(call, status)) {
    const auto is_the_cause = [&](const std::string& rival) {
      return AreSameError(recorded, {{recorded.status.code, rival}});
    };
    if (std::ranges::any_of(reply.response.rival_errors, is_the_cause)) return FindingId::kNone;
    return findings_.Add(FindingCode::kErrorMayVary,
                         "failed in the program and so cancelled a queue op, whose recorded "
                         "cancellation came first in the replay",
                         "");
  }
  if (call.invocation != nullptr && LacksState(*call.invocation, status)) {
    return findings_.Add(FindingCode::kUncheckedDatasetFunction,
                         "uses state that was not recorded with it, and so " + StatusText(status));
  }
  return excuses_.ForChangedError(call, recorded, status);
}

void CallReview::Answered(RunningCall& call, const RuntimeReply& reply) {
  const Status& status = reply.response.status;
  const FindingId lacks_file =
      excuses_.NoteFiles(call, reply.file_notes,
                         status.ok() ? Excuses::Progress::kSucceeded : Excuses::Progress::kFailed);
  if (const FindingId absent = call.plan.absent(); absent != FindingId::kNone)
    return NotAnswered(call, absent);
  if (const auto& why = call.lacks_base) {
    return NotAnswered(call, lacks_file != FindingId::kNone
                                 ? lacks_file
                                 : findings_.Add(why->code, why->message, why->remedy));
  }
  JudgedCall judged = Open(call);
  ReviewSupplyUse(call, reply.supply_use, judged);
  const FindingId obstacle = ObstacleToComparing(call, reply, lacks_file);
  if (obstacle != FindingId::kNone) return NotChecked(call, obstacle, std::move(judged));

  if (RunsGraph(call.kind) && !judged.is_snapshot && judged.is_chosen) {
    result_.recorded_ns += judged.recorded_ns = call.recorded->time_ns - call.begin_ns;
    result_.replayed_ns += judged.replayed_ns = reply.duration_ns;
    judge_.CountRun(status);
  }
  if (!status.ok()) return ReviewSameError(call, status.code, std::move(judged));
  if (const OutsideValue* skipped = SkippedValue(call, reply.supply_use)) {
    judge_.Blame(judged,
                 findings_.Add(FindingCode::kSkippedOp,
                               fmt::format("did not run {} ({}) as often as the recorded call, so "
                                           "it may have taken another branch",
                                           skipped->node, skipped->op),
                               "return what the branch depends on, and record again", "any op"));
  }
  const std::vector<Tensor>& expected = call.recorded->response.outputs;
  const std::vector<Tensor>& actual = reply.response.outputs;
  if (ExportsTable(call.kind, *call.signature) || call.plan.effects().exports_table)
    return ReviewOutputs(call, SortedByKey(expected), SortedByKey(actual), std::move(judged));
  ReviewOutputs(call, expected, actual, std::move(judged));
}

void CallReview::ReviewVariables(const RunningCall& call, JudgedCall& judged) {
  for (const auto& [name, influence, base, own] : call.variables) {
    State& state = *call.plan.StateOf(influence);
    const ValueExcuses excuses = ExcusesFor(call, state.doubts);
    const auto agreement =
        judge_.JudgeValue(judged, {name, base, own, Compared::Role::kVariable, excuses,
                                   GroundsFor(call, excuses, influence)});
    if (judged.is_chosen) omissions_.NoteCompared(&state);
    if (judge_.reference() == Reference::kLockedBase || agreement == Agreement::kIdentical) {
      state.ForgetDoubts();
      Appeals::NoteSame(state, base);
    } else if (agreement == Agreement::kClose) {
      state.seen_inexact = true;
    }
  }
}

void CallReview::ReviewSnapshotValue(const RunningCall& call, size_t index, Agreement agreement,
                                     const JudgedCall& judged) {
  State* state = call.plan.StateBehind(index);
  if (agreement == Agreement::kIdentical && state != nullptr) {
    state->ForgetDoubts();
    Appeals::NoteSame(*state, call.recorded->response.outputs[index]);
  } else if (resyncs_ && judged.verdict <= Verdict::kDrifted) {
    // A tolerance that the user gave bounds all that a variable has gathered since the start.
    const ToleranceChoice chosen = ChosenTolerance(options_, NameAt(call.signature->fetches, index),
                                                   call.recorded->response.outputs[index].dtype());
    if (!chosen.rtol && !chosen.atol) resync_.Add(call, index);
  }
}

void CallReview::ReviewSameError(const RunningCall& call, Code code, JudgedCall judged) {
  Doubts doubts = call.doubts;
  if (code == Code::kDeadlineExceeded || code == Code::kCancelled) {
    doubts.Add(Doubt::kRace,
               findings_.Add(FindingCode::kInterruptedCall,
                             "depends on how far an earlier call got before it was cut off"));
  }
  call.plan.ApplyWrites(doubts, Completion::kPartial, drift_);
  Appeals::NoteCall(call);
  for (const RunningCall::UpdatedVariable& variable : call.variables) {
    call.plan.StateOf(variable.influence)
        ->doubts.Add(
            Doubt::kRace,
            findings_.Add(
                FindingCode::kInterruptedCall,
                "the call failed, and timing decides which of its variable updates were made"));
  }
  if (judged.is_chosen) omissions_.NoteRun(call, {code});
  ReviewVariables(call, judged);
  Conclude(call, judged);
}

void CallReview::ReviewOutputs(const RunningCall& call, const std::vector<Tensor>& expected,
                               const std::vector<Tensor>& actual, JudgedCall judged) {
  std::vector<size_t> inexact;
  if (call.incompatibility != FindingId::kNone) judge_.Blame(judged, call.incompatibility);
  // A C++ program may pass no vector for outputs that it has no use for.
  if (expected.size() != actual.size())
    judge_.Blame(judged,
                 findings_.Add(FindingCode::kMissingResult, "its outputs were not recorded"));
  for (size_t i = 0; i < std::min(expected.size(), actual.size()); ++i) {
    const auto agreement = ReviewOutput(call, i, expected[i], actual[i], judged);
    if (agreement == Agreement::kClose) inexact.push_back(i);
    if (call.plan.RoleOf(i) == OutputRole::kVariable && judged.is_chosen)
      omissions_.NoteCompared(call.plan.StateBehind(i));
    if (agreement && call.is_ours() && call.plan.RoleOf(i) == OutputRole::kVariable)
      ReviewSnapshotValue(call, i, *agreement, judged);
  }
  for (const size_t output : inexact) call.plan.NoteInexact(output);
  Doubts own = call.doubts;
  for (const FindingId finding : judged.findings) {
    if (findings_.Of(finding).verdict >= Verdict::kDiverged) own.Add(Doubt::kBroken, finding);
  }
  call.plan.ApplyWrites(own, Completion::kWhole, drift_);
  DoubtWhatDatasetWrites(call, findings_);
  Appeals::NoteCall(call);
  if (judged.is_chosen) omissions_.NoteRun(call, {});
  ReviewVariables(call, judged);
  for (const auto& made : call.made) {
    call.plan.Bequeath(own, *made);
    made->stood_in =
        call.maker.op.ends_with("AsOptional") && call.plan.Substitutes(Stream::kIterator);
  }
  Conclude(call, judged);
}

std::optional<Agreement> CallReview::ReviewOutput(const RunningCall& call, size_t index,
                                                  const Tensor& expected, const Tensor& actual,
                                                  JudgedCall& judged) {
  const OutputRole role = call.plan.RoleOf(index);
  if (role == OutputRole::kWorkspace) {
    call.session->workspaces.Learn(expected, actual);
    return std::nullopt;
  }
  if (expected.dtype() == actual.dtype()) {
    // The runtime keeps an eager call's handles. Their contents are checked when a call uses them.
    if (call.kind == CallKind::kExecute &&
        (IsHandle(expected.dtype()) || call.maker.kept_outputs > 0))
      return std::nullopt;
    if (expected.dtype() == DType::kResource || role == OutputRole::kHandle) {
      call.process->handles.Learn(expected, actual);
      return std::nullopt;
    }
  }
  if (call.StoodIn(index) && AreBitForBit(expected, actual)) return std::nullopt;
  const ValueExcuses excuses = ExcusesFor(call, call.plan.OfOutput(index));
  const std::optional<Variable> variable = VariableInSnapshot(call, index);
  return JudgeResult(
      judged, {NameAt(call.signature->fetches, index), expected, actual,
               role == OutputRole::kSummary ? Compared::Role::kSummary : RoleIn(call), excuses,
               variable ? GroundsFor(call, excuses, variable->influence)
                        : GroundsFor(call, excuses, NamedValue{.index = static_cast<int>(index)})});
}

Appeals::Repeatable CallReview::RepeatableWith(const ValueExcuses& excuses) const {
  const bool is_in_doubt = excuses.match != FindingId::kNone ||
                           (excuses.mismatch != FindingId::kNone && excuses.mismatch != drift_);
  return is_in_doubt ? Appeals::Repeatable::kNo : Appeals::Repeatable::kYes;
}

FindGrounds CallReview::GroundsFor(const RunningCall& call, const ValueExcuses& excuses,
                                   NamedValue value) const {
  return [&, excuses, value = std::move(value)] {
    return appeals_.ForResult(call, value, RepeatableWith(excuses));
  };
}

FindGrounds CallReview::GroundsFor(const RunningCall& call, const ValueExcuses& excuses,
                                   size_t variable) const {
  return [&, excuses, variable] {
    return appeals_.ForVariable(call, call.plan.effects().influences[variable],
                                *call.plan.StateOf(variable), RepeatableWith(excuses));
  };
}

// A snapshot fetches only variables and tables.
Compared::Role CallReview::RoleIn(const RunningCall& call) {
  return call.is_ours() && call.dataset_function == nullptr ? Compared::Role::kVariable
                                                            : Compared::Role::kOutput;
}

std::optional<Agreement> CallReview::JudgeResult(JudgedCall& judged, const Compared& values) {
  const bool may_be_buckets =
      values.role == Compared::Role::kOutput && !AreBitForBit(values.actual, values.expected);
  const auto actual = may_be_buckets ? BucketsLike(values.actual, values.expected) : std::nullopt;
  const auto expected = actual ? BucketsLike(values.expected, values.expected) : std::nullopt;
  if (!actual || !expected) return judge_.JudgeValue(judged, values);
  return judge_.JudgeValue(judged, {values.name, *expected, *actual, values.role, values.excuses});
}

ValueExcuses CallReview::ExcusesFor(const RunningCall& call, Doubts doubts) const {
  doubts.Add(call.doubts);
  const FindingId excuse = excuses_.ForValue(doubts);
  return {.mismatch = excuse != FindingId::kNone ? excuse : doubts[Doubt::kDrift],
          .match = doubts[Doubt::kUnrepeatable]};
}

void CallReview::Finish(const Survey& survey, Extent extent) {
  uint64_t unjudged = result_.total_calls;
  for (const auto& [verdict, count] : result_.calls_by_verdict)
    unjudged -= std::min(unjudged, count);
  if (extent == Extent::kAllCalls) {
    datasets_.Report(findings_, result_.coverage);
    if (datasets_.is_relied_on() && datasets_.has_lookups()) omissions_.NoteLookupsStoodIn();
    omissions_.Report(survey, options_.calls, result_);
    if (unjudged > 0)
      AddUnchecked(result_.coverage, {FindingCode::kCallNotRun, unjudged, false,
                                      "the replay did not get to all of the calls"});
  }
  judge_.Finish();
  result_.refused_folders = excuses_.RefusedFolders();
}

}  // namespace tfreplay
