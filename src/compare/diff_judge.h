// Gives the verdicts of a diff.
#pragma once

#include <set>

#include "calls/call_reader.h"
#include "replay/findings.h"

namespace tfreplay {

// Two values that should be the same, by the first one's name.
struct ValuePair {
  std::string name;
  Tensor first;
  Tensor second;
  size_t index = 0;  // Of the first.
};

// By name if the names are the same on both sides, and otherwise by place. Handles are left out.
std::vector<ValuePair> PairValues(const std::vector<std::string>& first_names,
                                  const std::vector<Tensor>& first,
                                  const std::vector<std::string>& second_names,
                                  const std::vector<Tensor>& second);

bool WritesVariables(const CallReader::Call& call);

class DiffJudge {
 public:
  using Call = CallReader::Call;

  // Counts into `result`. Both must outlive the judge.
  DiffJudge(const ReplayOptions& options, ReplayResult& result)
      : options_(options), result_(result) {}

  enum class Order { kFixed, kByChance };
  // Begins a new verdict, to which JudgeVariable adds.
  void JudgePair(const Call& first, const Call& second, Order order);
  void JudgeVariable(const ValuePair& variable);
  void JudgeUnpaired(const Call& call, std::string_view file);
  // For a call that has no result.
  void Pass() { ++result_.calls_by_verdict[Verdict::kIdentical]; }
  void BlameFile(Verdict verdict, const std::string& message) {
    findings_.BlameFile(findings_.Cause(verdict, message));
  }

  [[nodiscard]] bool has_failed() const { return has_failed_; }
  void Finish();

 private:
  void Begin(const Call& call);
  void Conclude();
  void Blame(CauseId cause);
  CauseId ExcuseFor(const Call& call, Order order);
  bool JudgeEndings(const Call& first, const Call& second);
  void JudgeOutputs(const Call& first, const Call& second);
  enum class Role { kOutput, kVariable };
  void JudgeValue(const ValuePair& pair, Role role);

  const ReplayOptions& options_;
  ReplayResult& result_;
  Findings findings_;

  // Of the call at hand.
  CallId call_ = CallId::kNone;
  std::string description_;
  std::optional<Verdict> verdict_;
  std::set<CauseId> blamed_;
  CauseId excuse_ = CauseId::kNone;
  bool trains_ = false;

  CauseId state_excuse_ = CauseId::kNone;  // For whatever reads variables from now on.
  bool was_inexact_ = false;               // A training step was, within tolerance.
  double least_closeness_ = -1;
  uint64_t matched_errors_ = 0;
  bool has_failed_ = false;
};

}  // namespace tfreplay
