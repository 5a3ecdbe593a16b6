// Hands each replayed call to the Judge. The review works out what the call was expected to give
// and what could excuse a difference. It then passes the call's doubts on to the state that the
// call wrote.
#pragma once

#include "replay/appeals.h"
#include "replay/excuses.h"
#include "replay/judge.h"
#include "replay/omissions.h"
#include "replay/probe.h"
#include "replay/resync.h"
#include "replay/survey.h"

namespace tfreplay {

// Each call must get exactly one of Answered, NotAnswered, CutOff and Void, in the order in which
// the calls ended. Not thread-safe.
class CallReview {
 public:
  // Counts into `result`. All arguments must outlive the review. The pointers may be null.
  CallReview(const ReplayOptions& options, Findings& findings, Excuses& excuses,
             ReplayResult& result, ReplayProbe* probe, Referee* referee = nullptr);

  void Answered(RunningCall& call, const RuntimeReply& reply);
  // The call was not run, or never came back, for this reason.
  void NotAnswered(const RunningCall& call, FindingId reason) {
    NotChecked(call, reason, Open(call));
  }
  // The program cancelled the call by closing its session, so it is not run.
  void CutOff(const RunningCall& call) { ReviewSameError(call, Code::kCancelled, Open(call)); }
  // The call did nothing when it was recorded, so there is nothing to repeat.
  void Void(const RunningCall& call) { Conclude(call, Open(call)); }

  // Once all of a snapshot's calls have been judged, and before any later call is sent.
  void AfterSnapshot() { resync_.Apply(); }

  [[nodiscard]] bool has_failed() const { return judge_.has_failed(); }
  [[nodiscard]] DatasetLedger& datasets() { return datasets_; }
  // The source leaves calls out, and perhaps all those that used some dataset.
  void NoteLeftOut() {
    is_partial_ = true;
    judge_.NoteLeftOut();
  }
  enum class Extent { kAllCalls, kStoppedOnPurpose };
  void Finish(const Survey& survey, Extent extent);

 private:
  [[nodiscard]] JudgedCall Open(const RunningCall& call) const;
  void Conclude(const RunningCall& call, const JudgedCall& judged);
  void ConcludeInvocation(const RunningCall& call, const JudgedCall& judged);
  // Concludes a call whose results cannot be compared. All that it wrote or made is now in doubt.
  void NotChecked(const RunningCall& call, FindingId reason, JudgedCall judged);
  // Returns why the reply cannot be compared with the expected result, or kNone if it can.
  FindingId ObstacleToComparing(const RunningCall& call, const RuntimeReply& reply,
                                FindingId lacks_file);
  // These three are in handed_out_review.cc.
  void ReviewSupplyUse(RunningCall& call, const SupplyUse& use, JudgedCall& judged);
  void ReviewHandedOut(const RunningCall& call, const RunningCall::Value& entry,
                       const std::vector<Tensor>& actual, JudgedCall& judged);
  void ReviewCheckpoint(const RunningCall& call, const RunningCall::Value& entry,
                        const std::vector<Tensor>& actual, JudgedCall& judged);
  void ReviewSameError(const RunningCall& call, Code code, JudgedCall judged);
  // Must come after the call's writes have been applied to its state.
  void ReviewVariables(const RunningCall& call, JudgedCall& judged);
  void ReviewOutputs(const RunningCall& call, const std::vector<Tensor>& expected,
                     const std::vector<Tensor>& actual, JudgedCall judged);
  // Returns how the tensors agree, or nothing if the comparison proves nothing.
  std::optional<Agreement> ReviewOutput(const RunningCall& call, size_t index,
                                        const Tensor& expected, const Tensor& actual,
                                        JudgedCall& judged);
  void ReviewSnapshotValue(const RunningCall& call, size_t index, Agreement agreement,
                           const JudgedCall& judged);
  // `value` need only identify the result.
  [[nodiscard]] FindGrounds GroundsFor(const RunningCall& call, const ValueExcuses& excuses,
                                       NamedValue value) const;
  [[nodiscard]] FindGrounds GroundsFor(const RunningCall& call, const ValueExcuses& excuses,
                                       size_t variable) const;
  [[nodiscard]] Appeals::Repeatable RepeatableWith(const ValueExcuses& excuses) const;
  static Compared::Role RoleIn(const RunningCall& call);
  // Judges a histogram's buckets as BucketsLike gives them, and any other tensor as it is.
  std::optional<Agreement> JudgeResult(JudgedCall& judged, const Compared& values);
  // Returns the excuses for a value that has these doubts in addition to the call's own.
  [[nodiscard]] ValueExcuses ExcusesFor(const RunningCall& call, Doubts doubts) const;

  const ReplayOptions& options_;
  Findings& findings_;
  Excuses& excuses_;
  ReplayResult& result_;
  ReplayProbe* probe_;
  Judge judge_;
  const FindingId drift_;
  Appeals appeals_;
  const bool resyncs_;
  Resync resync_;
  Omissions omissions_;
  DatasetLedger datasets_;
  bool is_partial_ = options_.calls != CallRange{};
  bool has_failed_call_ = false;  // One of the program's own calls has failed.
};

}  // namespace tfreplay
