// Collects every possible reason for a verdict that one replay or diff has met. Most never matter,
// such as an unseeded op that no fetched result depends on. A finding is therefore reported only
// once something is blamed on it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tfreplay/replay.h"

namespace tfreplay {

// Valid only with the Findings that gave it.
enum class FindingId : uint32_t { kNone = 0 };

// Makes a finding whose verdict is the one that belongs to the code.
Finding MakeFinding(FindingCode code, std::string message, std::string remedy = "");

// `loss` must be a Gap or a Damage.
inline FindingCode CodeOfLoss(const Event& loss) {
  return std::holds_alternative<Gap>(loss) ? FindingCode::kGap : FindingCode::kDamage;
}

// Not thread-safe.
class Findings {
 public:
  Findings() : entries_(1) {}

  // Returns the existing finding with this code and key, unchanged, or else adds one. The message
  // serves as the key unless another is given.
  FindingId Add(FindingCode code, const std::string& message, const std::string& remedy = "",
                const std::string& key = "");

  // The reference is good until the next Add.
  [[nodiscard]] const Finding& Of(FindingId id) const { return At(id).finding; }

  // Returns whether this is the first call blamed on the finding. If so, call Describe next.
  bool Blame(FindingId id, CallId call);
  void Describe(FindingId id, std::string call_description, uint64_t step = 0);
  // Reports the finding as being about the whole source, unless a call is blamed on it too.
  void BlameFile(FindingId id) { At(id).reported = true; }
  // The same, for a finding about so many variables, functions or ops. The counts add up.
  void BlameFile(FindingId id, uint64_t count) {
    BlameFile(id);
    At(id).count += count;
  }

  [[nodiscard]] bool IsReported(FindingId id) const { return At(id).reported; }
  // A finding shows the first difference in each tensor.
  [[nodiscard]] bool Shows(FindingId id, const std::string& tensor) const;
  void Show(FindingId id, Difference difference) {
    At(id).finding.differences.push_back(std::move(difference));
  }

  // Returns the failures first. Within each part, the findings are in the order of their calls.
  [[nodiscard]] std::vector<Finding> Reported() const;
  // Enters each reported finding that stands for unchecked work.
  void AddTo(Coverage& coverage) const;

 private:
  struct Entry {
    Finding finding;
    bool reported = false;
    uint64_t count = 0;
  };

  [[nodiscard]] size_t IndexOf(FindingId id) const;
  Entry& At(FindingId id) { return entries_[IndexOf(id)]; }
  [[nodiscard]] const Entry& At(FindingId id) const { return entries_[IndexOf(id)]; }

  std::vector<Entry> entries_;  // The first stands for kNone, and is never used.
  std::map<std::pair<FindingCode, std::string>, FindingId> by_key_;
};

}  // namespace tfreplay
