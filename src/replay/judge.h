// The one judge. Every command that gives a verdict hands it each call's expected and actual
// results, and it compares them, counts them, and gives the verdicts of the calls and of the whole.
//
// It does not know where results come from. CallReview brings it a replay's, and PairReview those
// of two recordings; each says what could excuse a difference.
#pragma once

#include <set>

#include "graph/effects.h"
#include "replay/findings.h"
#include "replay/first_test.h"
#include "replay/impact_watch.h"
#include "replay/step_counter.h"
#include "tensor/compare.h"

namespace tfreplay {

// Where the expected results come from.
enum class Reference {
  kRecording,
  kBase,        // Another setup, which runs the same calls.
  kLockedBase,  // Likewise, and each call starts from the base's variables.
  kFirstFile,   // The first of the two recordings in a diff.
};

// One call, and its verdict so far.
struct JudgedCall {
  CallId id = CallId::kNone;
  CallKind kind = CallKind::kUnknown;
  // Calls that agree in these two and in their kind share their findings.
  CallId session = CallId::kNone;
  const Signature* signature = nullptr;  // Null only for a snapshot.
  bool is_snapshot = false;              // It stands for the variables after call `id`.
  bool is_chosen = true;                 // The calls that --calls leaves out are not counted.

  Verdict verdict = Verdict::kIdentical;
  std::set<FindingId> findings;
  double share_of_tolerance = -1;  // The largest; below 0 if nothing was compared.
  int64_t recorded_ns = 0;
  int64_t replayed_ns = 0;
  const Effects* effects = nullptr;  // If set, it is valid while the call's outputs are judged.
  size_t updated_variables = 0;

  // For Findings::Add.
  [[nodiscard]] std::string finding_key() const;
  [[nodiscard]] std::string description() const;
};

// What to blame, in place of TensorFlow, for how two values compare. Each may be kNone.
struct ValueExcuses {
  FindingId mismatch = FindingId::kNone;
  FindingId match = FindingId::kNone;  // Why agreeing would only be luck.
};

// Two values that should agree.
struct Compared {
  enum class Role { kOutput, kSummary, kVariable };

  std::string name;
  const Tensor& expected;
  const Tensor& actual;
  Role role = Role::kOutput;
  ValueExcuses excuses;
  FindGrounds find_grounds;  // If null, the fixed tolerance decides.
};

// Whether both succeeded, or both failed with the same code, as far as their sources say.
bool EndAlike(const Response& a, const Response& b);

// Not thread-safe.
class Judge {
 public:
  // Counts into `result`. The references must outlive the judge.
  Judge(const ReplayOptions& options, Reference reference, Findings& findings, ReplayResult& result)
      : options_(options), reference_(reference), findings_(findings), result_(result) {}

  [[nodiscard]] Reference reference() const { return reference_; }
  // Returns the finding for a difference that training has amplified. It is kNone if each call
  // starts from the base's variables.
  FindingId Drift();

  // Makes the call's verdict at least as bad as the finding's.
  void Blame(JudgedCall& call, FindingId finding);
  // Returns how the two agree, or nothing if that proves nothing either way.
  std::optional<Agreement> JudgeValue(JudgedCall& call, const Compared& values);
  // For each chosen call that ran ops, and ended as it was expected to.
  void CountRun(const Status& status) { ++(status.ok() ? successful_runs_ : matched_errors_); }

  // Counts a chosen call's verdict, once nothing more can be blamed on it.
  void Conclude(const JudgedCall& call);
  // A snapshot does not count as a call. It can only worsen the verdict of the call before it.
  // `earlier` points to that call's verdict, and is null if there was no such call.
  void ConcludeSnapshot(const JudgedCall& snapshot, Verdict* earlier);

  [[nodiscard]] bool has_failed() const { return has_failed_; }
  // The source leaves calls out, so later findings name no step.
  void NoteLeftOut() { steps_.LoseCount(); }
  // Sets the result's findings, its ledger and its verdict.
  void Finish();

 private:
  // `labels` names the elements, if they are the numbers in two summaries.
  std::optional<Agreement> JudgeElements(JudgedCall& call, const Compared& values,
                                         const std::vector<std::string>* labels);
  [[nodiscard]] FindingId ExcuseFor(Agreement agreement, const ValueExcuses& excuses) const;
  FindingId Divergence(const JudgedCall& call);
  void CountRounding(const std::string& name, const std::function<Difference()>& describe);
  void CountValue(Agreement agreement, Compared::Role role);
  enum class Affected { kAnotherCall, kCountedAlready };
  void Report(const JudgedCall& call, Affected affected);

  const ReplayOptions& options_;
  const Reference reference_;
  Findings& findings_;
  ReplayResult& result_;
  ImpactWatch impact_;
  StepCounter steps_;
  bool is_in_step_ = false;  // The latest call was a training step.
  FindingId drift_ = FindingId::kNone;
  double least_closeness_ = -1;
  int maps_left_ = 12;  // A page has use for no more, and each takes a slow pass over the tensor.
  uint64_t matched_errors_ = 0;
  uint64_t successful_runs_ = 0;
  bool has_failed_ = false;
};

}  // namespace tfreplay
