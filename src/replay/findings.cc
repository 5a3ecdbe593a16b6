#include "replay/findings.h"

#include <algorithm>
#include <array>

namespace tfreplay {

std::string_view VerdictName(Verdict verdict) {
  static constexpr std::array<std::string_view, 9> kNames = {
      "identical",     "close",        "drifted",   "unverifiable", "diverged",
      "error-changed", "incompatible", "timed-out", "crashed"};
  return kNames[static_cast<size_t>(verdict)];
}

CauseId Findings::Cause(Verdict verdict, const std::string& message, const std::string& remedy,
                        const std::string& key) {
  const auto [entry, is_new] = by_key_.try_emplace({verdict, key.empty() ? message : key},
                                                   static_cast<CauseId>(causes_.size()));
  if (is_new) causes_.push_back({{verdict, message, remedy}});
  return entry->second;
}

bool Findings::Blame(CauseId cause, CallId call) {
  Entry& entry = At(cause);
  entry.reported = true;

  if (entry.finding.affected_calls++ > 0) return false;
  entry.finding.call = call;
  return true;
}

void Findings::Describe(CauseId cause, std::string call_description) {
  At(cause).finding.call_description = std::move(call_description);
}

bool Findings::Shows(CauseId cause, const std::string& tensor) const {
  return std::ranges::count(At(cause).finding.differences, tensor, &Difference::tensor) > 0;
}

std::vector<Finding> Findings::Reported() const {
  std::vector<Finding> findings;
  for (const Entry& entry : causes_) {
    if (entry.reported) findings.push_back(entry.finding);
  }
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::pair(finding.verdict < Verdict::kDiverged, Number(finding.call));
  });
  return findings;
}

void Findings::GiveVerdict(ReplayResult& result) const {
  result.findings = Reported();
  result.verdict = result.least_close ? Verdict::kClose : Verdict::kIdentical;
  for (const auto& [verdict, count] : result.calls_by_verdict)
    result.verdict = std::max(result.verdict, verdict);
  for (const Finding& finding : result.findings)
    result.verdict = std::max(result.verdict, finding.verdict);
}

}  // namespace tfreplay
