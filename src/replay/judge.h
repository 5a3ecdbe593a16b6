#pragma once

#include <set>

#include "replay/running_call.h"
#include "tensor/compare.h"

namespace tfreplay {

// Gives each call its verdict, and passes its doubts on to the state that it writes. Calls must
// come in the order in which they ended.
class Judge {
 public:
  // Counts into `result`. All arguments must outlive the judge.
  Judge(const ReplayOptions& options, Findings& findings, ReplayResult& result);

  [[nodiscard]] State& files() { return files_; }

  void Answered(const RunningCall& call, const ipc::Reply& reply);
  // The call was not run, or never came back, for this reason.
  void NotAnswered(const RunningCall& call, CauseId cause);
  // The call did nothing when it was recorded, so there is nothing to repeat.
  void Void(const RunningCall& call) { Conclude(call, {}); }

  // What would explain it if this call went differently, if anything.
  [[nodiscard]] CauseId Excuse(const RunningCall& call) const;

  [[nodiscard]] bool has_failed() const { return has_failed_; }
  void Finish();

 private:
  struct Outcome {
    Verdict verdict = Verdict::kIdentical;
    std::set<CauseId> causes;
  };

  void Blame(Outcome& outcome, CauseId cause) const;
  void Conclude(const RunningCall& call, const Outcome& outcome);
  [[nodiscard]] CauseId Excuse(const Doubts& doubts) const;
  [[nodiscard]] Doubts Spoiled(const RunningCall& call, CauseId cause, Doubt if_unverifiable) const;
  bool NoteRefusals(const RunningCall& call, const ipc::Reply& reply);
  CauseId CauseOfChangedError(const RunningCall& call, const Response& recorded,
                              const Status& replayed);
  void JudgeOutput(const RunningCall& call, size_t index, const Tensor& recorded,
                   const Tensor& replayed, Outcome& outcome, std::vector<size_t>& inexact);
  void JudgeOutputs(const RunningCall& call, const Response& recorded, const Response& replayed);
  [[nodiscard]] Tolerance ToleranceFor(const std::string& name, DType dtype) const;

  const ReplayOptions& options_;
  Findings& findings_;
  ReplayResult& result_;
  State files_;
  CauseId refusal_;
  CauseId drift_;
  std::set<fs::path> refused_folders_;
  double least_closeness_ = -1;
  uint64_t matched_errors_ = 0;
  bool has_failed_ = false;
};

}  // namespace tfreplay
