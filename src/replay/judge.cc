#include "replay/judge.h"

#include <fmt/core.h>

#include "base/text.h"
#include "calls/whole_calls.h"
#include "core/dtype.h"
#include "graph/tensor_name.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

using Completion = CallPlan::Completion;

std::string StatusText(const Status& status, Known known) {
  if (status.ok()) return "succeeded";
  if (known == Known::kOnlyThatItFailed) return "failed";
  return "failed with " + Abridged(status.ToString(), 300);
}

// Calls of one session with one signature share their root causes.
std::string KeyOf(const RunningCall& call) {
  return fmt::format("{} {} {}", Number(call.session_id), CallKindName(call.kind),
                     static_cast<const void*>(call.signature));
}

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

Judge::Judge(const ReplayOptions& options, Findings& findings, ReplayResult& result)
    : options_(options),
      findings_(findings),
      result_(result),
      refusal_(findings.Cause(Verdict::kUnverifiable, "needs files that the source does not hold",
                              "let the replay read their folders with --allow-read")),
      drift_(findings.Cause(
          Verdict::kDrifted,
          "beyond tolerance, but only after training steps that were inexact within it; training "
          "amplifies rounding, so this alone shows no fault",
          "judge the earlier steps alone with --calls")) {
  files_.doubts.Add(Doubt::kFiles, refusal_);
}

CauseId Judge::Excuse(const Doubts& doubts) const {
  for (const Doubt kind : {Doubt::kBroken, Doubt::kUnrepeatable, Doubt::kFiles, Doubt::kMaybe}) {
    if (doubts[kind] != CauseId::kNone && (kind != Doubt::kFiles || !refused_folders_.empty()))
      return doubts[kind];
  }
  return CauseId::kNone;
}

CauseId Judge::Excuse(const RunningCall& call) const {
  Doubts doubts = call.plan->OfCall();
  doubts.Add(call.doubts);
  doubts.Add(Doubt::kMaybe, call.process->gap);
  return Excuse(doubts);
}

void Judge::Blame(Outcome& outcome, CauseId cause) const {
  outcome.causes.insert(cause);
  outcome.verdict = std::max(outcome.verdict, findings_.VerdictOf(cause));
}

void Judge::Conclude(const RunningCall& call, const Outcome& outcome) {
  if (!options_.calls.Contains(call.id)) return;
  ++result_.calls_by_verdict[outcome.verdict];
  has_failed_ |= outcome.verdict >= Verdict::kDiverged;
  for (const CauseId cause : outcome.causes) {
    if (findings_.Blame(cause, call.id))
      findings_.Describe(cause, DescribeCall(call.kind, *call.signature));
  }
}

Doubts Judge::Spoiled(const RunningCall& call, CauseId cause, Doubt if_unverifiable) const {
  Doubts doubts = call.doubts;
  doubts.Add(findings_.VerdictOf(cause) >= Verdict::kDiverged ? Doubt::kBroken : if_unverifiable,
             cause);
  return doubts;
}

void Judge::NotAnswered(const RunningCall& call, CauseId cause) {
  Outcome outcome;
  Blame(outcome, cause);
  call.plan->ApplyWrites(Spoiled(call, cause, Doubt::kMaybe), Completion::kPartial, drift_);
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

bool Judge::NoteRefusals(const RunningCall& call, const ipc::Reply& reply) {
  // Saving and restoring look at many paths that are not there. That matters only if they fail.
  const bool probes_matter = !reply.response.status.ok() || call.plan->effects().streams_files;
  bool refused = false;
  for (const auto& [kind, path] : reply.refusals) {
    if (kind == ipc::Refusal::Kind::kProbe && !probes_matter) continue;
    // TensorFlow also looks for optional files of its own, in calls that have no use for any.
    if (!call.plan->effects().uses_files && !call.plan->uses_state() && reply.response.status.ok())
      continue;
    std::error_code ignored;
    const bool is_folder = kind == ipc::Refusal::Kind::kFolder || fs::is_directory(path, ignored);
    refused_folders_.insert(is_folder ? fs::path(path) : fs::path(path).parent_path());
    refused = true;
  }
  return refused;
}

void Judge::Answered(const RunningCall& call, const ipc::Reply& reply) {
  const Status& status = reply.response.status;
  const bool was_refused = NoteRefusals(call, reply);
  if (!call.recorded) {
    return NotAnswered(
        call,
        findings_.Cause(
            Verdict::kUnverifiable,
            "never finished in the program, so there is nothing to compare; in the replay it " +
                StatusText(status, Known::kEverything),
            "", "unfinished"));
  }
  if (was_refused && !status.ok()) return NotAnswered(call, refusal_);
  const Response& recorded = call.recorded->response;
  const bool same_status = recorded.known == Known::kOnlyThatItFailed
                               ? !status.ok()
                               : status.code == recorded.status.code;
  if (recorded.known >= Known::kNothing) {
    if (status.ok() && !RunsGraph(call.kind)) return JudgeOutputs(call, recorded, reply.response);
    return NotAnswered(
        call, findings_.Cause(Verdict::kUnverifiable,
                              "has no recorded result to compare with; here it " +
                                  StatusText(status, Known::kEverything),
                              "record the model first, with `tfreplay run MODEL -o FILE`"));
  }
  if (!same_status) return NotAnswered(call, CauseOfChangedError(call, recorded, status));

  if (RunsGraph(call.kind) && options_.calls.Contains(call.id)) {
    result_.recorded_ns += call.recorded->time_ns - call.begin_ns;
    result_.replayed_ns += reply.duration_ns;
  }
  if (status.ok()) return JudgeOutputs(call, recorded, reply.response);
  matched_errors_ += options_.calls.Contains(call.id) ? 1 : 0;
  call.plan->ApplyWrites(call.doubts, Completion::kPartial, drift_);
  Conclude(call, {});
}

CauseId Judge::CauseOfChangedError(const RunningCall& call, const Response& recorded,
                                   const Status& replayed) {
  if (const CauseId excuse = Excuse(call); excuse != CauseId::kNone) return excuse;
  const std::string message = fmt::format("the recorded call {}\nthe replayed call {}",
                                          StatusText(recorded.status, recorded.known),
                                          StatusText(replayed, Known::kEverything));
  const std::string key =
      fmt::format("{} {} {}", KeyOf(call), CodeName(recorded.status.code), CodeName(replayed.code));
  const Code code = recorded.status.code;
  const bool code_is_lost = recorded.known == Known::kOnlyThatItFailed;
  const bool is_about_files = code == Code::kNotFound || code == Code::kPermissionDenied ||
                              code == Code::kFailedPrecondition ||
                              code == Code::kResourceExhausted || code == Code::kUnknown;
  std::string reason;
  if (code == Code::kDeadlineExceeded || code == Code::kUnavailable)
    reason = "timing, or on the network";
  if (is_about_files && call.plan->effects().uses_files) reason = "the files that were there";
  if ((code_is_lost || code == Code::kInvalidArgument) && call.session &&
      call.session->guessed_devices()) {
    reason = "devices, which the source does not list";
  }
  if (reason.empty()) return findings_.Cause(Verdict::kErrorChanged, message, "", key);
  return findings_.Cause(Verdict::kUnverifiable,
                         message + "\nthe recorded error may have depended on " + reason, "", key);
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
  const bool is_handle = recorded.dtype() == DType::kResource || call.plan->OutputIsHandle(index);
  if (is_handle && recorded.dtype() == replayed.dtype())
    return call.process->handles.Learn(recorded, replayed);

  const std::string name = NameAt(call.signature->fetches, index);
  const Tolerance tolerance = ToleranceFor(name, recorded.dtype());
  const Comparison comparison = Compare(replayed, recorded, tolerance);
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

  CauseId cause =
      agrees || comparison.agreement == Agreement::kTypesDiffer ? CauseId::kNone : Excuse(doubts);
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
      result_.least_close = Describe(call, name, recorded, replayed, comparison, tolerance);
    }
  } else {
    if (cause == CauseId::kNone && comparison.agreement != Agreement::kTypesDiffer)
      cause = doubts[Doubt::kDrift];
    if (cause == CauseId::kNone)
      cause = findings_.Cause(Verdict::kDiverged, "the result differs from the recorded one", "",
                              KeyOf(call));
    Blame(outcome, cause);
    if (!findings_.Shows(cause, name) && (counts > 0 || cause != drift_)) {
      findings_.Show(cause, Describe(call, name, recorded, replayed, comparison, tolerance));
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
  if (result_.compared_tensors == 0 && matched_errors_ == 0 && findings_.Reported().empty()) {
    findings_.BlameFile(findings_.Cause(
        Verdict::kUnverifiable, "there is nothing to compare: no call fetched a tensor",
        "record a program that fetches its results, or widen --calls"));
  }
  result_.findings = findings_.Reported();
  result_.verdict = result_.calls_by_verdict.empty() ? Verdict::kIdentical
                                                     : result_.calls_by_verdict.rbegin()->first;
  for (const Finding& finding : result_.findings)
    result_.verdict = std::max(result_.verdict, finding.verdict);
  if (!findings_.IsReported(refusal_)) return;
  for (const fs::path& folder : refused_folders_) {
    const bool is_covered = !result_.refused_folders.empty() &&
                            IsWithin(folder.native(), result_.refused_folders.back().native());
    if (!is_covered) result_.refused_folders.push_back(folder);
  }
}

}  // namespace tfreplay
