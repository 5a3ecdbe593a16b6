#pragma once

#include <map>
#include <string>
#include <vector>

#include "tfreplay/replay.h"

namespace tfreplay {

enum class CauseId : uint32_t { kNone = 0 };

constexpr const char* kNothingToCompare = "there is nothing to compare: no call fetched a tensor";

// Every root cause met so far. One becomes a finding only when something is blamed on it.
class Findings {
 public:
  Findings() : causes_(1) {}

  // Causes with the same verdict and key are one; the message is the key unless another is given.
  CauseId Cause(Verdict verdict, const std::string& message, const std::string& remedy = "",
                const std::string& key = "");

  [[nodiscard]] const Finding& Of(CauseId cause) const { return At(cause).finding; }

  // Returns whether this is the first call blamed on it, and so needs describing.
  bool Blame(CauseId cause, CallId call);
  void Describe(CauseId cause, std::string call_description);
  void BlameFile(CauseId cause) { At(cause).reported = true; }

  [[nodiscard]] bool IsReported(CauseId cause) const { return At(cause).reported; }
  [[nodiscard]] bool Shows(CauseId cause, const std::string& tensor) const;
  void Show(CauseId cause, Difference difference) {
    At(cause).finding.differences.push_back(std::move(difference));
  }

  [[nodiscard]] std::vector<Finding> Reported() const;
  // Sets the result's findings, and its verdict: the worst of theirs and of its calls'.
  void GiveVerdict(ReplayResult& result) const;

 private:
  struct Entry {
    Finding finding;
    bool reported = false;
  };

  Entry& At(CauseId cause) { return causes_[static_cast<size_t>(cause)]; }
  [[nodiscard]] const Entry& At(CauseId cause) const { return causes_[static_cast<size_t>(cause)]; }

  std::vector<Entry> causes_;
  std::map<std::pair<Verdict, std::string>, CauseId> by_key_;
};

}  // namespace tfreplay
