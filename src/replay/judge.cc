#include "replay/judge.h"

#include <fmt/core.h>

#include "base/text.h"
#include "calls/whole_calls.h"
#include "core/dtype.h"
#include "graph/tensor_name.h"
#include "replay/difference.h"
#include "replay/supply.h"
#include "replay/tolerances.h"
#include "tensor/summary_numbers.h"
#include "tensor/table_entries.h"

namespace tfreplay {
using Completion = CallPlan::Completion;

Judge::Judge(const ReplayOptions& options, Findings& findings, Excuses& excuses,
             ReplayResult& result, ReplayProbe* probe)
    : options_(options),
      findings_(findings),
      excuses_(excuses),
      result_(result),
      probe_(probe),
      reference_(probe != nullptr ? probe->reference() : Reference::kRecording) {
  if (reference_ == Reference::kLockedBase) return;
  drift_ = findings.Cause(
      Verdict::kDrifted,
      "beyond tolerance, but only after training steps that were inexact within it; training "
      "amplifies rounding, so this alone shows no fault",
      "let `tfreplay compare` decide, which starts each call from the base's variables");
}

void Judge::Blame(Outcome& outcome, CauseId cause) const {
  outcome.causes.insert(cause);
  outcome.verdict = std::max(outcome.verdict, findings_.Of(cause).verdict);
}

void Judge::Conclude(const RunningCall& call, const Outcome& outcome) {
  if (probe_ != nullptr) {
    const auto worst = std::ranges::max_element(
        outcome.causes, {}, [&](CauseId cause) { return findings_.Of(cause).verdict; });
    probe_->Concluded(call, worst != outcome.causes.end() ? &findings_.Of(*worst) : nullptr);
  }
  if (!options_.calls.Contains(call.id)) {
    // The chosen calls' graph would not load here, whether or not they need that part.
    if (call.incompatibility != CauseId::kNone) findings_.BlameFile(call.incompatibility);
    return;
  }
  // A snapshot can only make the verdict of the call before it worse.
  bool counts = !call.is_ours();
  auto* writer = call.session ? &call.session->judged_writer : nullptr;
  if (!call.is_ours()) {
    ++result_.calls_by_verdict[outcome.verdict];
    if (writer != nullptr && (writer->first == CallId::kNone || call.plan.writes_variables()))
      *writer = {call.id, outcome.verdict};
  } else if (writer != nullptr && writer->first == call.id && writer->second < outcome.verdict) {
    if (--result_.calls_by_verdict[writer->second] == 0)
      result_.calls_by_verdict.erase(writer->second);
    ++result_.calls_by_verdict[writer->second = outcome.verdict];
    counts = true;
  }
  has_failed_ |= outcome.verdict >= Verdict::kDiverged;
  if (options_.wants_charts)
    result_.history.push_back({call.id, outcome.verdict,
                               static_cast<float>(outcome.share_of_tolerance),
                               static_cast<float>(outcome.recorded_ns) / 1000,
                               static_cast<float>(outcome.replayed_ns) / 1000});
  for (const CauseId cause : outcome.causes) {
    if ((counts || !findings_.IsReported(cause)) && findings_.Blame(cause, call.id))
      findings_.Describe(cause, call.is_ours() ? "the variables after it"
                                               : DescribeCall(call.kind, *call.signature));
  }
}

Doubts Judge::Spoiled(const RunningCall& call, CauseId cause) const {
  Doubts doubts = call.doubts;
  doubts.Add(findings_.Of(cause).verdict >= Verdict::kDiverged ? Doubt::kBroken : Doubt::kMissing,
             cause);
  return doubts;
}

void Judge::NotAnswered(const RunningCall& call, CauseId cause, Outcome outcome) {
  for (const auto& made : call.made) made->absent = cause;
  Blame(outcome, cause);
  call.plan.ApplyWrites(Spoiled(call, cause), Completion::kPartial, drift_);
  if (call.session && call.kind != CallKind::kRun && call.kind != CallKind::kRunCallable &&
      call.kind != CallKind::kExecute) {
    // What this call should have made, or carried on, is missing from now on.
    const bool shapes_session = MakesSession(call.kind) || call.kind == CallKind::kCreate ||
                                call.kind == CallKind::kExtend ||
                                call.kind == CallKind::kAddFunction;
    if (shapes_session && call.session->broken == CauseId::kNone) call.session->broken = cause;
    call.session->broken_handles.emplace(call.kind == CallKind::kPRun ? call.handle : call.id,
                                         cause);
  }
  Conclude(call, outcome);
}

// What a graph hands to Python or to a queue is a result like any other. Without this check, the
// recorded values that come back would hide every difference before them.
Judge::Outcome Judge::JudgeSupplyUse(RunningCall& call, const ipc::SupplyUse& use) {
  if (const auto& guessed = use.guessed ? use.guessed : call.base_guessed) {
    call.doubts.Add(
        Doubt::kMissing,
        findings_.Cause(
            Verdict::kUnverifiable,
            fmt::format("depends on {} ({}), which could not be matched with its recorded values",
                        guessed->node, guessed->op),
            "give it a seed, or a name of its own; keep `xla` and the inlining of functions as "
            "recorded",
            "guessed"));
  }
  Outcome outcome;
  for (const auto& [index, inputs] : use.taken) {
    if (index >= call.values.size()) continue;
    const OutsideValue& value = call.values[index].value;
    if (options_.calls.Contains(call.id)) ++result_.substituted[value.kind];
    const std::vector<Tensor>& replayed = inputs.empty() ? value.inputs : inputs;
    const std::vector<Tensor>& base = call.values[index].base_inputs;
    const std::vector<Tensor>& expected = base.empty() ? value.inputs : base;
    for (size_t i = 0; i < std::min(expected.size(), replayed.size()); ++i) {
      if (IsHandle(value.inputs[i].dtype())) continue;
      Compared compared{fmt::format("input {} of {}", i, value.node), call.plan.OfCall(),
                        expected[i], replayed[i]};
      if (JudgeValue(call, compared, outcome) == Agreement::kClose) call.plan.NoteInexact(SIZE_MAX);
    }
  }
  return outcome;
}

void Judge::Answered(RunningCall& call, const ipc::Reply& reply) {
  const Status& status = reply.response.status;
  const CauseId lacks_file =
      excuses_.NoteFiles(call, reply.file_notes,
                         status.ok() ? Excuses::Progress::kSucceeded : Excuses::Progress::kFailed);
  if (const CauseId absent = call.plan.absent(); absent != CauseId::kNone)
    return NotAnswered(call, absent);
  if (const auto& why = call.lacks_base) {
    return NotAnswered(call, lacks_file != CauseId::kNone
                                 ? lacks_file
                                 : findings_.Cause(why->verdict, why->message, why->remedy));
  }
  Outcome outcome = JudgeSupplyUse(call, reply.supply_use);
  if (!call.recorded) {
    return NotAnswered(
        call,
        findings_.Cause(
            Verdict::kUnverifiable,
            "never finished in the program, so there is nothing to compare; in the replay it " +
                StatusText(status),
            "", "unfinished"),
        outcome);
  }
  if (lacks_file != CauseId::kNone) return NotAnswered(call, lacks_file, outcome);
  if (const auto& op = reply.supply_use.unsupplied; op && !status.ok()) {
    CauseId cause = excuses_.ForBlocking(call);
    if (cause == CauseId::kNone) {
      cause = findings_.Cause(
          Verdict::kUnverifiable,
          fmt::format("runs {} ({}), for which the recording holds no result here", op->node,
                      op->op),
          "the replay may have taken another branch; if not, record with the op on the CPU",
          "unsupplied");
    }
    return NotAnswered(call, cause, outcome);
  }

  const Response& recorded = call.recorded->response;
  const bool same_status = recorded.known == Known::kOnlyThatItFailed
                               ? !status.ok()
                               : status.code == recorded.status.code;
  if (recorded.known >= Known::kNothing) {
    if (status.ok() && !RunsGraph(call.kind))
      return JudgeOutputs(call, recorded, reply.response, outcome);
    return NotAnswered(
        call,
        findings_.Cause(Verdict::kUnverifiable,
                        "has no recorded result to compare with; here it " + StatusText(status),
                        "record the model first, with `tfreplay run MODEL -o FILE`"));
  }
  if (!same_status)
    return NotAnswered(call, excuses_.CauseOfChangedError(call, recorded, status), outcome);

  if (RunsGraph(call.kind) && !call.is_ours() && options_.calls.Contains(call.id)) {
    result_.recorded_ns += outcome.recorded_ns = call.recorded->time_ns - call.begin_ns;
    result_.replayed_ns += outcome.replayed_ns = reply.duration_ns;
    ++(status.ok() ? successful_runs_ : matched_errors_);
  }
  if (const OutsideValue* skipped = status.ok() ? SkippedValue(call, reply.supply_use) : nullptr) {
    Blame(outcome,
          findings_.Cause(Verdict::kUnverifiable,
                          fmt::format("did not run {} ({}) as often as the recorded call, so it "
                                      "may have taken another branch",
                                      skipped->node, skipped->op),
                          "return what the branch depends on, and record again", "skipped"));
  }
  if (status.ok() && ExportsTable(call.kind, *call.signature)) {
    return JudgeOutputs(call, {.outputs = SortedByKey(recorded.outputs)},
                        {.outputs = SortedByKey(reply.response.outputs)}, outcome);
  }
  if (status.ok()) return JudgeOutputs(call, recorded, reply.response, outcome);
  JudgeSameError(call, status.code, outcome);
}

void Judge::JudgeVariables(const RunningCall& call, Outcome& outcome) {
  for (const auto& [name, state, base, own] : call.variables) {
    const auto agreement =
        JudgeValue(call, {name, state->doubts, base, own, nullptr, true}, outcome);
    if (agreement) uncompared_.erase(state);
    if (reference_ == Reference::kLockedBase || agreement == Agreement::kIdentical) {
      *state = {state->kind};
    } else if (agreement == Agreement::kClose) {
      state->seen_inexact = true;
    }
  }
}

void Judge::JudgeSameError(const RunningCall& call, Code code, Outcome outcome) {
  Doubts doubts = call.doubts;
  if (code == Code::kDeadlineExceeded || code == Code::kCancelled) {
    doubts.Add(Doubt::kRace,
               findings_.Cause(Verdict::kUnverifiable,
                               "depends on how far an earlier call got before it was cut off"));
  }
  call.plan.ApplyWrites(doubts, Completion::kPartial, drift_);
  for (const RunningCall::UpdatedVariable& variable : call.variables) {
    variable.state->doubts.Add(
        Doubt::kRace,
        findings_.Cause(Verdict::kUnverifiable,
                        "which of a failed call's updates are made is a matter of timing"));
  }
  JudgeVariables(call, outcome);
  Conclude(call, outcome);
}

void Judge::JudgeOutputs(const RunningCall& call, const Response& recorded,
                         const Response& replayed, Outcome outcome) {
  std::vector<size_t> inexact;
  if (call.incompatibility != CauseId::kNone) Blame(outcome, call.incompatibility);
  // A C++ program may pass no vector for outputs that it has no use for.
  if (recorded.outputs.size() != replayed.outputs.size()) {
    Blame(outcome, findings_.Cause(Verdict::kUnverifiable, "its outputs were not recorded"));
  }
  for (size_t i = 0; i < std::min(recorded.outputs.size(), replayed.outputs.size()); ++i) {
    const auto agreement = JudgeOutput(call, i, recorded.outputs[i], replayed.outputs[i], outcome);
    if (agreement == Agreement::kClose) inexact.push_back(i);
    if (agreement && (call.is_ours() || call.plan.RoleOf(i) == OutputRole::kVariable))
      uncompared_.erase(call.plan.StateBehind(i));
    if (agreement == Agreement::kIdentical && call.is_ours() &&
        call.plan.RoleOf(i) == OutputRole::kVariable)
      call.plan.NoteVerified(i);
  }
  for (const size_t output : inexact) call.plan.NoteInexact(output);
  Doubts own = call.doubts;
  for (const CauseId cause : outcome.causes) {
    if (findings_.Of(cause).verdict >= Verdict::kDiverged) own.Add(Doubt::kBroken, cause);
  }
  call.plan.ApplyWrites(own, Completion::kWhole, drift_);
  if (options_.calls.Contains(call.id)) call.plan.AddUpdated(uncompared_);
  JudgeVariables(call, outcome);
  for (const auto& made : call.made) call.plan.Bequeath(own, *made);
  Conclude(call, outcome);
}

std::optional<Agreement> Judge::JudgeOutput(const RunningCall& call, size_t index,
                                            const Tensor& recorded, const Tensor& replayed,
                                            Outcome& outcome) {
  const OutputRole role = call.plan.RoleOf(index);
  if (recorded.dtype() == replayed.dtype()) {
    // The worker keeps an eager call's handles, and what is in them shows when they are used.
    if (call.kind == CallKind::kExecute && IsHandle(recorded.dtype())) return std::nullopt;
    if (recorded.dtype() == DType::kResource || role == OutputRole::kHandle) {
      call.process->handles.Learn(recorded, replayed);
      return std::nullopt;
    }
  }
  const std::string name = NameAt(call.signature->fetches, index);
  if (role == OutputRole::kSummary && recorded.bytes() != replayed.bytes()) {
    const auto before = NumbersIn(recorded);
    const auto after = NumbersIn(replayed);
    if (before && after && before->rest == after->rest) {
      return JudgeValue(
          call, {name, call.plan.OfOutput(index), before->values, after->values, &before->labels},
          outcome);
    }
  }
  return JudgeValue(call, {name, call.plan.OfOutput(index), recorded, replayed}, outcome);
}

std::optional<Agreement> Judge::JudgeValue(const RunningCall& call, const Compared& compared,
                                           Outcome& outcome) {
  const Tensor& recorded = compared.recorded;
  const Tensor& replayed = compared.replayed;
  const std::string& name = compared.name;
  const Tolerance tolerance = ToleranceFor(options_, name, recorded.dtype());
  Comparison comparison = Compare(replayed, recorded, tolerance);
  // A summary's bytes differ, even where its chief numbers do not.
  if (compared.labels != nullptr)
    comparison.agreement = std::max(comparison.agreement, Agreement::kClose);
  const auto describe = [&](bool is_mapped) {
    Difference difference =
        DescribeDifference(call.id, name, recorded, replayed, comparison, tolerance);
    if (compared.labels != nullptr && difference.worst)
      difference.worst->label = (*compared.labels)[comparison.worst];
    if (is_mapped && options_.wants_charts)
      difference.map = MapDifference(recorded, replayed, tolerance);
    return difference;
  };
  Doubts doubts = compared.doubts;
  doubts.Add(call.doubts);
  const bool agrees = comparison.agreement <= Agreement::kClose;
  CauseId cause = agrees || comparison.agreement == Agreement::kTypesDiffer
                      ? CauseId::kNone
                      : excuses_.ForValue(doubts);
  if (agrees) cause = doubts[Doubt::kUnrepeatable];
  if (comparison.agreement == Agreement::kNoValue) {
    cause = findings_.Cause(Verdict::kUnverifiable,
                            fmt::format("{} is a {} whose elements cannot be recorded", name,
                                        DTypeName(recorded.dtype())),
                            "fetch its contents as ordinary tensors");
  }
  if (cause != CauseId::kNone && findings_.Of(cause).verdict == Verdict::kUnverifiable) {
    Blame(outcome, cause);
    return std::nullopt;
  }

  const uint64_t counts = options_.calls.Contains(call.id) ? 1 : 0;
  outcome.share_of_tolerance =
      std::max(outcome.share_of_tolerance, ShareOfTolerance(comparison, tolerance));
  const bool is_variable = call.is_ours() || compared.is_variable;
  (is_variable ? result_.compared_variables : result_.compared_tensors) += counts;
  if (comparison.agreement == Agreement::kIdentical) {
    (is_variable ? result_.identical_variables : result_.identical_tensors) += counts;
  } else if (agrees) {
    result_.close_tensors += is_variable ? 0 : counts;
    outcome.verdict = std::max(outcome.verdict, Verdict::kClose);
    if (counts > 0 && comparison.share_of_tolerance > least_closeness_) {
      least_closeness_ = comparison.share_of_tolerance;
      result_.least_close = describe(true);
    }
  } else {
    if (cause == CauseId::kNone && comparison.agreement != Agreement::kTypesDiffer)
      cause = doubts[Doubt::kDrift];
    if (cause == CauseId::kNone)
      cause = findings_.Cause(Verdict::kDiverged,
                              reference_ == Reference::kRecording
                                  ? "the result differs from the recorded one"
                                  : "the result differs from the base's",
                              "", CauseKeyOf(call));
    Blame(outcome, cause);
    if (!findings_.Shows(cause, name) && (counts > 0 || cause != drift_)) {
      findings_.Show(cause, describe(maps_left_-- > 0));
    }
  }
  return comparison.agreement;
}

void Judge::Finish() {
  // An error that repeats is a result, but not if it only ends a loop whose steps show nothing.
  const bool only_errors = matched_errors_ > 0 && successful_runs_ == 0;
  if (result_.compared_tensors + result_.compared_variables == 0 && !only_errors &&
      findings_.Reported().empty()) {
    findings_.BlameFile(findings_.Cause(Verdict::kUnverifiable, kNothingToCompare,
                                        "record a program that fetches its results, widen --calls, "
                                        "or record eager code with --all-ops"));
  }
  findings_.GiveVerdict(result_);
  result_.uncompared_variables = uncompared_.size();
  result_.refused_folders = excuses_.RefusedFolders();
}

}  // namespace tfreplay
