#include "replay/coverage.h"

#include <algorithm>

#include "replay/findings.h"

namespace tfreplay {
namespace {

// For the findings that have no remedy of their own.
const char* UsualRemedy(FindingCode kind) {
  switch (kind) {
    case FindingCode::kDamage:
    case FindingCode::kUnreadableSource:
      return "get a whole copy of the file, or record the program again";
    case FindingCode::kGap:
    case FindingCode::kUnfinishedCall:
      return "record the program again to its end, with --strict";
    case FindingCode::kCallNotRun:
      return "remove what stopped the replay; the other findings name it";
    case FindingCode::kUnpairedCall:
    case FindingCode::kUnpairedOutput:
    case FindingCode::kProgramEndDiffers:
      return "record two runs that make the same calls, or use `tfreplay compare` on one of them";
    default:
      return "record the program again with this tfreplay, or leave these calls out with --calls";
  }
}

}  // namespace

Unchecked UncheckedOf(const Finding& finding) {
  return {finding.code, std::max<uint64_t>(finding.affected_calls, 1), false, finding.message,
          finding.remedy};
}

void AddUnchecked(Coverage& coverage, Unchecked more) {
  if (more.remedy.empty()) more.remedy = UsualRemedy(more.kind);
  const auto same = std::ranges::find(coverage.unchecked, more.kind, &Unchecked::kind);
  if (same == coverage.unchecked.end()) return coverage.unchecked.push_back(std::move(more));
  const uint64_t count = same->count + more.count;
  if (same->accepted && !more.accepted) *same = std::move(more);
  same->count = count;
}

void AddCoverage(Coverage& coverage, const Coverage& more) {
  for (const Unchecked& entry : more.unchecked) AddUnchecked(coverage, entry);
  coverage.datasets.functions += more.datasets.functions;
  coverage.datasets.checked_invocations += more.datasets.checked_invocations;
  coverage.datasets.invocations += more.datasets.invocations;
}

const Unchecked* FirstUnaccepted(const Coverage& coverage) {
  const auto found = std::ranges::find(coverage.unchecked, false, &Unchecked::accepted);
  return found != coverage.unchecked.end() ? &*found : nullptr;
}

void SettleVerdict(const std::set<FindingCode>& accept, ReplayResult& result) {
  result.verdict =
      result.least_close || result.rounded_values > 0 ? Verdict::kClose : Verdict::kIdentical;
  for (Unchecked& entry : result.coverage.unchecked) entry.accepted |= accept.contains(entry.kind);
  for (Finding& finding : result.findings) {
    finding.accepted = finding.verdict == Verdict::kUnverifiable && accept.contains(finding.code);
    if (!finding.accepted) result.verdict = std::max(result.verdict, finding.verdict);
  }
  std::ranges::stable_sort(result.findings, {}, &Finding::accepted);
  const Unchecked* deciding = FirstUnaccepted(result.coverage);
  if (deciding == nullptr || result.verdict >= Verdict::kUnverifiable) return;
  result.verdict = Verdict::kUnverifiable;
  result.findings.insert(result.findings.begin(),
                         MakeFinding(deciding->kind, deciding->message, deciding->remedy));
}

}  // namespace tfreplay
