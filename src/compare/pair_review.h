// Brings the calls of two recordings before the Judge, pair by pair, and says what could excuse a
// difference between two runs of a program.
#pragma once

#include "calls/call_reader.h"
#include "pairing/call_inputs.h"
#include "replay/judge.h"

namespace tfreplay {

// Two values that should be the same, by the first one's name.
struct ValuePair {
  std::string name;
  Tensor first;
  Tensor second;
  size_t index = 0;  // Of the first.
  Start start;       // Of a variable.
};

// By name if any name is on both sides, and otherwise by place. A value with no counterpart is left
// out.
std::vector<ValuePair> PairValues(const std::vector<std::string>& first_names,
                                  const std::vector<Tensor>& first,
                                  const std::vector<std::string>& second_names,
                                  const std::vector<Tensor>& second);

bool WritesVariables(const CallReader::Call& call);

// The excuse of two calls for which TakeOtherBatches holds.
FindingId AddOtherBatches(Findings& findings);

// Calls must come in the order in which they ended. Not thread-safe.
class PairReview {
 public:
  using Call = CallReader::Call;

  // Counts into `result`. Both must outlive the review.
  PairReview(const ReplayOptions& options, ReplayResult& result)
      : result_(result), judge_(options, Reference::kFirstFile, findings_, result) {}

  // Whether the two calls surely do the same part of the program's work.
  enum class Match { kSure, kByChance, kOtherBatches };
  // The outputs to compare, where the two calls do not name them alike.
  struct Outputs {
    IndexPairs pairs;
    bool has_lone = false;
  };
  void ReviewPair(const Call& first, const Call& second, Match match,
                  const std::optional<Outputs>& outputs);
  // For what the latest pair of calls passed out of their graphs.
  void ReviewHandedOut(std::vector<OutsideValue> first, std::vector<OutsideValue> second);
  void ReviewUnpaired(const Call& call, const std::vector<OutsideValue>& handed_out,
                      std::string_view file);
  // It counts towards the verdict of the latest call.
  void ReviewVariable(const ValuePair& variable);
  // For a call that has no result.
  void Pass() { judge_.Conclude({}); }
  void BlameFile(FindingCode code, const std::string& message) {
    findings_.BlameFile(findings_.Add(code, message));
  }

  [[nodiscard]] bool has_failed() const { return judge_.has_failed(); }
  // Counts the last call. The ledger may grow from then until Finish.
  void EndCalls();
  void Finish() { judge_.Finish(); }

  // From now on, half precision gets no wider tolerance, which could hide what the change does.
  void NoteChangedGraph() { has_changed_graph_ = true; }

 private:
  void Open(const Call& call);
  void Conclude();
  void Blame(FindingCode code, const std::string& message, const std::string& key = "");
  FindingId ExcuseFor(const Call& call, Match match);
  // Returns whether both succeeded.
  bool ReviewEndings(const Call& first, const Call& second);
  void ReviewOutputs(const Call& first, const Call& second, const std::optional<Outputs>& outputs);
  void ReviewValue(const ValuePair& pair, Compared::Role role, DType half);

  ReplayResult& result_;
  Findings findings_;
  Judge judge_;

  // Of the latest call. Variables that come before any call are a snapshot with no call to blame.
  JudgedCall open_{.is_snapshot = true};
  FindingId excuse_ = FindingId::kNone;
  bool trains_ = false;
  DType half_ = DType::kInvalid;  // As in Grounds, by the first file.

  FindingId state_excuse_ = FindingId::kNone;  // For whatever reads variables from now on.
  DType state_half_ = DType::kInvalid;
  bool has_changed_graph_ = false;
  bool was_inexact_ = false;  // Some training step was close, but not identical.
};

}  // namespace tfreplay
