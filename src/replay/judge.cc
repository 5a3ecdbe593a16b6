#include "replay/judge.h"

#include <fmt/core.h>

#include "calls/signatures.h"
#include "core/assertion.h"
#include "replay/coverage.h"
#include "replay/same_error.h"
#include "tensor/summary_numbers.h"

namespace tfreplay {

std::string JudgedCall::finding_key() const {
  if (is_snapshot) return fmt::format("{} variables", Number(session));
  return fmt::format("{} {} {}", Number(session), CallKindName(kind),
                     static_cast<const void*>(signature));
}

std::string JudgedCall::description() const {
  TFREPLAY_ASSERT(is_snapshot || signature != nullptr);
  return is_snapshot ? "the variables after this call" : DescribeCall(kind, *signature);
}

bool EndAlike(const Response& a, const Response& b) {
  const auto succeeded = [](const Response& one) {
    return one.known != Known::kOnlyThatItFailed && one.status.ok();
  };
  const bool knows_codes = a.known == Known::kEverything && b.known == Known::kEverything;
  return knows_codes ? AreSameError(a, b) : succeeded(a) == succeeded(b);
}

FindingId Judge::Drift() {
  if (drift_ == FindingId::kNone && reference_ != Reference::kLockedBase) {
    drift_ = findings_.Add(
        FindingCode::kDrift,
        "beyond tolerance, but only after training steps with small differences within tolerance; "
        "training amplifies rounding, so this alone does not show a bug",
        reference_ == Reference::kFirstFile
            ? "run `tfreplay compare` on one of the recordings to decide"
            : "run `tfreplay compare` to decide; it starts each call from the base's variables");
  }
  return drift_;
}

void Judge::Blame(JudgedCall& call, FindingId finding) {
  call.findings.insert(finding);
  call.verdict = std::max(call.verdict, findings_.Of(finding).verdict);
  has_failed_ |= call.is_chosen && call.verdict >= Verdict::kDiverged;
}

std::optional<Agreement> Judge::JudgeValue(JudgedCall& call, const Compared& values) {
  if (values.role == Compared::Role::kSummary && values.expected.bytes() != values.actual.bytes()) {
    const auto expected = NumbersIn(values.expected);
    const auto actual = NumbersIn(values.actual);
    if (expected && actual && expected->rest == actual->rest) {
      return JudgeElements(
          call, {values.name, expected->values, actual->values, values.role, values.excuses},
          &expected->labels);
    }
  }
  return JudgeElements(call, values, nullptr);
}

std::optional<Agreement> Judge::JudgeElements(JudgedCall& call, const Compared& values,
                                              const std::vector<std::string>* labels) {
  const Assessment assessment(options_, values.name, values.expected, values.actual,
                              values.find_grounds);
  // The summaries' bytes differ, if only in their buckets, so they are not identical.
  const Agreement agreement = std::max(
      assessment.agreement(), labels != nullptr ? Agreement::kClose : Agreement::kIdentical);
  const auto describe = [&](bool is_mapped) {
    using enum Assessment::Map;
    Difference difference = assessment.Describe(call.id, values.name,
                                                is_mapped && options_.wants_charts ? kDraw : kOmit);
    if (labels != nullptr && difference.worst)
      difference.worst->label = labels->at(assessment.worst());
    return difference;
  };

  if (agreement == Agreement::kNoValue) {
    Blame(call, findings_.Add(FindingCode::kMissingResult,
                              fmt::format("{} is a {} whose elements cannot be recorded",
                                          values.name, DTypeName(values.expected.dtype())),
                              "fetch its contents as ordinary tensors"));
    return std::nullopt;
  }
  const FindingId excuse =
      assessment.is_proven_fault() ? FindingId::kNone : ExcuseFor(agreement, values.excuses);
  // A diff is asked what differs between two files, so it shows even the excused differences.
  if (excuse != FindingId::kNone && findings_.Of(excuse).verdict == Verdict::kUnverifiable &&
      reference_ != Reference::kFirstFile) {
    Blame(call, excuse);
    return std::nullopt;
  }

  call.share_of_tolerance = std::max(call.share_of_tolerance, assessment.share_of_tolerance());
  if (call.is_chosen) CountValue(agreement, values.role);
  impact_.Note(call, values, agreement);
  if (agreement == Agreement::kClose) {
    call.verdict = std::max(call.verdict, Verdict::kClose);
    if (call.is_chosen && assessment.is_rounding()) {
      CountRounding(values.name, [&] { return describe(false); });
    } else if (call.is_chosen && assessment.share_of_tolerance() > least_closeness_) {
      least_closeness_ = assessment.share_of_tolerance();
      result_.least_close = describe(true);
    }
  } else if (agreement != Agreement::kIdentical) {
    const FindingId finding = excuse != FindingId::kNone ? excuse : Divergence(call);
    Blame(call, finding);
    if (!findings_.Shows(finding, values.name) && (call.is_chosen || finding != drift_))
      findings_.Show(finding, describe(maps_left_-- > 0));
  }
  return agreement;
}

FindingId Judge::ExcuseFor(Agreement agreement, const ValueExcuses& excuses) const {
  if (agreement <= Agreement::kClose) return excuses.match;
  // Nothing excuses another dtype. A diff's excuses cover whole calls, which is too coarse to
  // excuse another shape.
  const Agreement worst_excused =
      reference_ == Reference::kFirstFile ? Agreement::kValuesDiffer : Agreement::kShapesDiffer;
  return agreement <= worst_excused ? excuses.mismatch : FindingId::kNone;
}

FindingId Judge::Divergence(const JudgedCall& call) {
  const char* message = "the result differs from the base's";
  if (reference_ == Reference::kRecording) message = "the result differs from the recorded one";
  if (reference_ == Reference::kFirstFile) message = "the results differ";
  return findings_.Add(FindingCode::kResultDiffers, message, "", call.finding_key());
}

void Judge::CountRounding(const std::string& name, const std::function<Difference()>& describe) {
  constexpr size_t kMostListed = 50;
  ++result_.rounded_values;
  if (result_.rounding.size() < kMostListed &&
      std::ranges::count(result_.rounding, name, &Difference::tensor) == 0)
    result_.rounding.push_back(describe());
}

void Judge::CountValue(Agreement agreement, Compared::Role role) {
  const bool is_variable = role == Compared::Role::kVariable;
  ++(is_variable ? result_.compared_variables : result_.compared_tensors);
  if (agreement == Agreement::kIdentical)
    ++(is_variable ? result_.identical_variables : result_.identical_tensors);
  if (agreement == Agreement::kClose && !is_variable) ++result_.close_tensors;
}

void Judge::Conclude(const JudgedCall& call) {
  TFREPLAY_ASSERT(call.is_chosen && !call.is_snapshot);
  ++result_.calls_by_verdict[call.verdict];
  impact_.NoteEnd(call);
  if (options_.calls.first > 1) steps_.LoseCount();
  is_in_step_ = steps_.Note(call.kind, call.updated_variables) > 0;
  Report(call, Affected::kAnotherCall);
}

void Judge::ConcludeSnapshot(const JudgedCall& snapshot, Verdict* earlier) {
  TFREPLAY_ASSERT(snapshot.is_chosen && snapshot.is_snapshot);
  if (earlier == nullptr || *earlier >= snapshot.verdict)
    return Report(snapshot, Affected::kCountedAlready);
  TFREPLAY_ASSERT(result_.calls_by_verdict.contains(*earlier));
  if (--result_.calls_by_verdict[*earlier] == 0) result_.calls_by_verdict.erase(*earlier);
  *earlier = snapshot.verdict;
  ++result_.calls_by_verdict[*earlier];
  Report(snapshot, Affected::kAnotherCall);
}

void Judge::Report(const JudgedCall& call, Affected affected) {
  if (options_.wants_charts) {
    result_.history.push_back({call.id, call.verdict, static_cast<float>(call.share_of_tolerance),
                               static_cast<float>(call.recorded_ns) / 1000,
                               static_cast<float>(call.replayed_ns) / 1000});
  }
  for (const FindingId finding : call.findings) {
    if (affected == Affected::kCountedAlready && findings_.IsReported(finding)) continue;
    if (findings_.Blame(finding, call.id))
      findings_.Describe(finding, call.description(), is_in_step_ ? steps_.latest() : 0);
  }
}

void Judge::Finish() {
  // An error that repeats is a result, but not if it only ends a loop whose steps show nothing.
  const bool only_errors = matched_errors_ > 0 && successful_runs_ == 0;
  result_.impact = impact_.Result();
  result_.findings = findings_.Reported();
  findings_.AddTo(result_.coverage);
  const bool has_failure =
      !result_.findings.empty() && result_.findings.front().verdict >= Verdict::kDiverged;
  if (result_.compared_tensors + result_.compared_variables == 0 && !only_errors && !has_failure) {
    const Finding nothing = MakeFinding(
        FindingCode::kNothingToCompare, "there is nothing to compare: no call fetched a tensor",
        "record a program that fetches its results, or widen --calls");
    AddUnchecked(result_.coverage, UncheckedOf(nothing));
    // Any other finding is the likely reason, and says more.
    if (result_.findings.empty()) result_.findings.push_back(nothing);
  }
  SettleVerdict(options_.accept, result_);
}

}  // namespace tfreplay
