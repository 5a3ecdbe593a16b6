#include "replay/findings.h"

#include <algorithm>
#include <array>

#include "core/assertion.h"
#include "replay/coverage.h"

namespace tfreplay {

std::string_view VerdictName(Verdict verdict) {
  static constexpr std::array<std::string_view, 9> kNames = {
      "identical",     "close",        "drifted",   "unverifiable", "diverged",
      "error-changed", "incompatible", "timed-out", "crashed"};
  return kNames[static_cast<size_t>(verdict)];
}

size_t Findings::IndexOf(FindingId id) const {
  const auto index = static_cast<size_t>(id);
  TFREPLAY_ASSERT(id != FindingId::kNone && index < entries_.size());
  return index;
}

FindingId Findings::Add(FindingCode code, const std::string& message, const std::string& remedy,
                        const std::string& key) {
  const auto [entry, is_new] = by_key_.try_emplace({code, key.empty() ? message : key},
                                                   static_cast<FindingId>(entries_.size()));
  if (is_new) entries_.push_back({MakeFinding(code, message, remedy)});
  return entry->second;
}

bool Findings::Blame(FindingId id, CallId call) {
  Entry& entry = At(id);
  entry.reported = true;
  if (entry.finding.affected_calls++ > 0) return false;
  entry.finding.call = call;
  return true;
}

void Findings::Describe(FindingId id, std::string call_description, uint64_t step) {
  At(id).finding.step = step;
  At(id).finding.call_description = std::move(call_description);
}

bool Findings::Shows(FindingId id, const std::string& tensor) const {
  return std::ranges::count(At(id).finding.differences, tensor, &Difference::tensor) > 0;
}

void Findings::AddTo(Coverage& coverage) const {
  for (const auto& [finding, reported, count] : entries_) {
    if (!reported || finding.verdict != Verdict::kUnverifiable) continue;
    Unchecked entry = UncheckedOf(finding);
    entry.count = std::max(entry.count, count);
    AddUnchecked(coverage, std::move(entry));
  }
}

std::vector<Finding> Findings::Reported() const {
  std::vector<Finding> findings;
  for (const Entry& entry : entries_) {
    if (entry.reported) findings.push_back(entry.finding);
  }
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::pair(finding.verdict < Verdict::kDiverged, Number(finding.call));
  });
  return findings;
}

}  // namespace tfreplay
