#pragma once

#include <set>

#include "replay/excuses.h"
#include "replay/probe.h"
#include "tensor/compare.h"

namespace tfreplay {

// Gives each call its verdict, and passes its doubts on to the state that it writes. Calls must
// come in the order in which they ended.
class Judge {
 public:
  // Counts into `result`. All arguments must outlive the judge. `probe` may be null.
  Judge(const ReplayOptions& options, Findings& findings, Excuses& excuses, ReplayResult& result,
        ReplayProbe* probe);

  void Answered(RunningCall& call, const ipc::Reply& reply);
  // The call was not run, or never came back, for this reason.
  void NotAnswered(const RunningCall& call, CauseId cause) { NotAnswered(call, cause, {}); }
  // The program cancelled it by closing its session, and it is not run.
  void CutOff(const RunningCall& call) { JudgeSameError(call, Code::kCancelled, {}); }
  // The call did nothing when it was recorded, so there is nothing to repeat.
  void Void(const RunningCall& call) { Conclude(call, {}); }

  [[nodiscard]] bool has_failed() const { return has_failed_; }
  void Finish();

 private:
  struct Outcome {
    Verdict verdict = Verdict::kIdentical;
    std::set<CauseId> causes;
    double share_of_tolerance = -1;
    int64_t recorded_ns = 0;
    int64_t replayed_ns = 0;
  };

  // Two tensors, or the numbers in two summaries, which then have labels.
  struct Compared {
    std::string name;
    Doubts doubts;
    const Tensor& recorded;
    const Tensor& replayed;
    const std::vector<std::string>* labels = nullptr;
    bool is_variable = false;
  };

  void Blame(Outcome& outcome, CauseId cause) const;
  void Conclude(const RunningCall& call, const Outcome& outcome);
  [[nodiscard]] Doubts Spoiled(const RunningCall& call, CauseId cause) const;
  void NotAnswered(const RunningCall& call, CauseId cause, Outcome outcome);
  Outcome JudgeSupplyUse(RunningCall& call, const ipc::SupplyUse& use);
  void JudgeSameError(const RunningCall& call, Code code, Outcome outcome);
  // After the call's writes have been applied.
  void JudgeVariables(const RunningCall& call, Outcome& outcome);
  void JudgeOutputs(const RunningCall& call, const Response& recorded, const Response& replayed,
                    Outcome outcome);
  // Each returns how the tensors agree, if that counts.
  std::optional<Agreement> JudgeOutput(const RunningCall& call, size_t index,
                                       const Tensor& recorded, const Tensor& replayed,
                                       Outcome& outcome);
  std::optional<Agreement> JudgeValue(const RunningCall& call, const Compared& compared,
                                      Outcome& outcome);

  const ReplayOptions& options_;
  Findings& findings_;
  Excuses& excuses_;
  ReplayResult& result_;
  ReplayProbe* probe_;
  Reference reference_;
  CauseId drift_ = CauseId::kNone;     // None where the base's variables are copied across.
  std::set<const State*> uncompared_;  // Updated since they were last compared. Never followed.
  double least_closeness_ = -1;
  int maps_left_ = 12;  // A page has use for no more, and each takes a slow pass over the tensor.
  uint64_t matched_errors_ = 0;
  uint64_t successful_runs_ = 0;
  bool has_failed_ = false;
};

}  // namespace tfreplay
