#include "replay/coverage.h"

#include <algorithm>

namespace tfreplay {

void AddUnchecked(Coverage& coverage, const Unchecked& more) {
  const auto same = std::ranges::find(coverage.unchecked, more.kind, &Unchecked::kind);
  if (same == coverage.unchecked.end()) return coverage.unchecked.push_back(more);
  same->count += more.count;
  same->accepted &= more.accepted;
  if (same->remedy.empty()) same->remedy = more.remedy;
}

void SettleVerdict(const std::set<FindingCode>& accept, ReplayResult& result) {
  result.verdict = result.least_close ? Verdict::kClose : Verdict::kIdentical;
  for (Unchecked& entry : result.coverage.unchecked) {
    entry.accepted |= accept.contains(entry.kind);
    if (!entry.accepted) result.verdict = Verdict::kUnverifiable;
  }
  for (Finding& finding : result.findings) {
    finding.accepted = finding.verdict == Verdict::kUnverifiable && accept.contains(finding.code);
    if (!finding.accepted) result.verdict = std::max(result.verdict, finding.verdict);
  }
}

}  // namespace tfreplay
