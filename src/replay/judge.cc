#include "replay/judge.h"

#include <fmt/core.h>

#include "base/text.h"
#include "calls/whole_calls.h"
#include "core/dtype.h"
#include "graph/tensor_name.h"
#include "tensor/elements.h"
#include "tensor/summary_numbers.h"

namespace tfreplay {
namespace {

using Completion = CallPlan::Completion;

Difference Describe(const RunningCall& call, std::string name, const Tensor& recorded,
                    const Tensor& replayed, const Comparison& comparison, Tolerance tolerance) {
  Difference difference{
      call.id,       std::move(name),          TypeText(recorded),          TypeText(replayed),
      std::nullopt,  recorded.element_count(), comparison.beyond_tolerance, tolerance.rtol,
      tolerance.atol};
  if (comparison.worst >= 0) {
    difference.worst = {Coordinates(recorded.shape(), comparison.worst),
                        ElementText(recorded, comparison.worst),
                        ElementText(replayed, comparison.worst), comparison.absolute_error,
                        comparison.relative_error};
  }
  return difference;
}

}  // namespace

Judge::Judge(const ReplayOptions& options, Findings& findings, Excuses& excuses,
             ReplayResult& result)
    : options_(options),
      findings_(findings),
      excuses_(excuses),
      result_(result),
      drift_(findings.Cause(
          Verdict::kDrifted,
          "beyond tolerance, but only after training steps that were inexact within it; training "
          "amplifies rounding, so this alone shows no fault",
          "judge the earlier steps alone with --calls")) {}

void Judge::Blame(Outcome& outcome, CauseId cause) const {
  outcome.causes.insert(cause);
  outcome.verdict = std::max(outcome.verdict, findings_.VerdictOf(cause));
}

void Judge::Conclude(const RunningCall& call, const Outcome& outcome) {
  if (!options_.calls.Contains(call.id)) {
    // The chosen calls' graph would not load here, whether or not they need that part.
    if (call.incompatibility != CauseId::kNone) findings_.BlameFile(call.incompatibility);
    return;
  }
  ++result_.calls_by_verdict[outcome.verdict];
  has_failed_ |= outcome.verdict >= Verdict::kDiverged;
  for (const CauseId cause : outcome.causes) {
    if (findings_.Blame(cause, call.id))
      findings_.Describe(cause, DescribeCall(call.kind, *call.signature));
  }
}

Doubts Judge::Spoiled(const RunningCall& call, CauseId cause) const {
  Doubts doubts = call.doubts;
  doubts.Add(findings_.VerdictOf(cause) >= Verdict::kDiverged ? Doubt::kBroken : Doubt::kMissing,
             cause);
  return doubts;
}

void Judge::NotAnswered(const RunningCall& call, CauseId cause) {
  Outcome outcome;
  Blame(outcome, cause);
  call.plan->ApplyWrites(Spoiled(call, cause), Completion::kPartial, drift_);
  if (call.session && call.kind != CallKind::kRun && call.kind != CallKind::kRunCallable) {
    // What this call should have made, or carried on, is missing from now on.
    const bool shapes_session = call.kind == CallKind::kNewSession ||
                                call.kind == CallKind::kCreate || call.kind == CallKind::kExtend;
    if (shapes_session && call.session->broken == CauseId::kNone) call.session->broken = cause;
    call.session->broken_handles.emplace(call.kind == CallKind::kPRun ? call.handle : call.id,
                                         cause);
  }
  Conclude(call, outcome);
}

void Judge::Answered(const RunningCall& call, const ipc::Reply& reply) {
  const Status& status = reply.response.status;
  const CauseId lacks_file =
      excuses_.NoteFiles(call, reply.file_notes,
                         status.ok() ? Excuses::Progress::kSucceeded : Excuses::Progress::kFailed);
  if (!call.recorded) {
    return NotAnswered(
        call,
        findings_.Cause(
            Verdict::kUnverifiable,
            "never finished in the program, so there is nothing to compare; in the replay it " +
                StatusText(status),
            "", "unfinished"));
  }
  if (lacks_file != CauseId::kNone) return NotAnswered(call, lacks_file);
  const Response& recorded = call.recorded->response;
  const bool same_status = recorded.known == Known::kOnlyThatItFailed
                               ? !status.ok()
                               : status.code == recorded.status.code;
  if (recorded.known >= Known::kNothing) {
    if (status.ok() && !RunsGraph(call.kind)) return JudgeOutputs(call, recorded, reply.response);
    return NotAnswered(
        call,
        findings_.Cause(Verdict::kUnverifiable,
                        "has no recorded result to compare with; here it " + StatusText(status),
                        "record the model first, with `tfreplay run MODEL -o FILE`"));
  }
  if (!same_status) return NotAnswered(call, excuses_.CauseOfChangedError(call, recorded, status));

  if (RunsGraph(call.kind) && options_.calls.Contains(call.id)) {
    result_.recorded_ns += call.recorded->time_ns - call.begin_ns;
    result_.replayed_ns += reply.duration_ns;
    ++(status.ok() ? successful_runs_ : matched_errors_);
  }
  if (status.ok()) return JudgeOutputs(call, recorded, reply.response);
  JudgeSameError(call, status.code);
}

void Judge::JudgeSameError(const RunningCall& call, Code code) {
  Doubts doubts = call.doubts;
  if (code == Code::kDeadlineExceeded || code == Code::kCancelled) {
    doubts.Add(Doubt::kRace,
               findings_.Cause(Verdict::kUnverifiable,
                               "depends on how far an earlier call got before it was cut off"));
  }
  call.plan->ApplyWrites(doubts, Completion::kPartial, drift_);
  Conclude(call, {});
}

void Judge::JudgeOutputs(const RunningCall& call, const Response& recorded,
                         const Response& replayed) {
  Outcome outcome;
  std::vector<size_t> inexact;
  if (call.incompatibility != CauseId::kNone) Blame(outcome, call.incompatibility);
  // A C++ program may pass no vector for outputs that it has no use for.
  if (recorded.outputs.size() != replayed.outputs.size()) {
    Blame(outcome, findings_.Cause(Verdict::kUnverifiable, "its outputs were not recorded"));
  }
  for (size_t i = 0; i < std::min(recorded.outputs.size(), replayed.outputs.size()); ++i) {
    JudgeOutput(call, i, recorded.outputs[i], replayed.outputs[i], outcome, inexact);
  }
  for (const size_t output : inexact) call.plan->NoteInexact(output);
  Doubts own = call.doubts;
  for (const CauseId cause : outcome.causes) {
    if (findings_.VerdictOf(cause) >= Verdict::kDiverged) own.Add(Doubt::kBroken, cause);
  }
  call.plan->ApplyWrites(own, Completion::kWhole, drift_);
  Conclude(call, outcome);
}

void Judge::JudgeOutput(const RunningCall& call, size_t index, const Tensor& recorded,
                        const Tensor& replayed, Outcome& outcome, std::vector<size_t>& inexact) {
  const bool is_handle =
      recorded.dtype() == DType::kResource || call.plan->RoleOf(index) == OutputRole::kHandle;
  if (is_handle && recorded.dtype() == replayed.dtype())
    return call.process->handles.Learn(recorded, replayed);

  if (call.plan->RoleOf(index) == OutputRole::kSummary && recorded.bytes() != replayed.bytes()) {
    const auto before = NumbersIn(recorded);
    const auto after = NumbersIn(replayed);
    if (before && after && before->rest == after->rest) {
      return JudgeValue(call, index, {before->values, after->values, &before->labels}, outcome,
                        inexact);
    }
  }
  JudgeValue(call, index, {recorded, replayed}, outcome, inexact);
}

void Judge::JudgeValue(const RunningCall& call, size_t index, const Compared& compared,
                       Outcome& outcome, std::vector<size_t>& inexact) {
  const Tensor& recorded = compared.recorded;
  const Tensor& replayed = compared.replayed;
  const std::string name = NameAt(call.signature->fetches, index);
  const Tolerance tolerance = ToleranceFor(name, recorded.dtype());
  Comparison comparison = Compare(replayed, recorded, tolerance);
  // A summary's bytes differ, even where its chief numbers do not.
  if (compared.labels != nullptr)
    comparison.agreement = std::max(comparison.agreement, Agreement::kClose);
  const auto describe = [&] {
    Difference difference = Describe(call, name, recorded, replayed, comparison, tolerance);
    if (compared.labels != nullptr && difference.worst)
      difference.worst->label = (*compared.labels)[comparison.worst];
    return difference;
  };
  Doubts doubts = call.plan->OfOutput(index);
  doubts.Add(call.doubts);
  const bool agrees = comparison.agreement <= Agreement::kClose;
  if (comparison.agreement == Agreement::kNoValue) {
    return Blame(outcome,
                 findings_.Cause(Verdict::kUnverifiable,
                                 fmt::format("{} is a {} whose elements cannot be recorded", name,
                                             DTypeName(recorded.dtype())),
                                 "fetch its contents as ordinary tensors"));
  }
  if (agrees && doubts[Doubt::kUnrepeatable] != CauseId::kNone)
    return Blame(outcome, doubts[Doubt::kUnrepeatable]);

  CauseId cause = agrees || comparison.agreement == Agreement::kTypesDiffer
                      ? CauseId::kNone
                      : excuses_.ForValue(doubts);
  if (cause != CauseId::kNone && findings_.VerdictOf(cause) == Verdict::kUnverifiable)
    return Blame(outcome, cause);
  const uint64_t counts = options_.calls.Contains(call.id) ? 1 : 0;
  result_.compared_tensors += counts;
  if (comparison.agreement == Agreement::kIdentical) {
    result_.identical_tensors += counts;
  } else if (agrees) {
    inexact.push_back(index);
    result_.close_tensors += counts;
    outcome.verdict = std::max(outcome.verdict, Verdict::kClose);
    if (counts > 0 && comparison.share_of_tolerance > least_closeness_) {
      least_closeness_ = comparison.share_of_tolerance;
      result_.least_close = describe();
    }
  } else {
    if (cause == CauseId::kNone && comparison.agreement != Agreement::kTypesDiffer)
      cause = doubts[Doubt::kDrift];
    if (cause == CauseId::kNone)
      cause = findings_.Cause(Verdict::kDiverged, "the result differs from the recorded one", "",
                              CauseKeyOf(call));
    Blame(outcome, cause);
    if (!findings_.Shows(cause, name) && (counts > 0 || cause != drift_)) {
      findings_.Show(cause, describe());
    }
  }
}

Tolerance Judge::ToleranceFor(const std::string& name, DType dtype) const {
  Tolerance tolerance = DefaultTolerance(dtype);
  const auto apply = [&](const ToleranceChoice& choice) {
    tolerance = {choice.rtol.value_or(tolerance.rtol), choice.atol.value_or(tolerance.atol)};
  };
  if (IsFloating(dtype)) apply(options_.tolerance);
  for (const auto& [output, choice] : options_.tolerance_by_output) {
    if (TensorName::Parse(output) == TensorName::Parse(name)) apply(choice);
  }
  return tolerance;
}

void Judge::Finish() {
  // An error that repeats is a result, but not if it only ends a loop whose steps show nothing.
  const bool only_errors = matched_errors_ > 0 && successful_runs_ == 0;
  if (result_.compared_tensors == 0 && !only_errors && findings_.Reported().empty()) {
    findings_.BlameFile(findings_.Cause(
        Verdict::kUnverifiable, "there is nothing to compare: no call fetched a tensor",
        "record a program that fetches its results, or widen --calls"));
  }
  result_.findings = findings_.Reported();
  result_.verdict = result_.calls_by_verdict.empty() ? Verdict::kIdentical
                                                     : result_.calls_by_verdict.rbegin()->first;
  for (const Finding& finding : result_.findings)
    result_.verdict = std::max(result_.verdict, finding.verdict);
  result_.refused_folders = excuses_.RefusedFolders();
}

}  // namespace tfreplay
