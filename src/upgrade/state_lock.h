// Chooses the values that the new run's variables take from the old run's before each paired call.
//
// Weights are paired by their names and shapes. An optimiser's slots have other names in each
// Keras, so those are paired by the values that their first update gives them. State with no
// partner keeps its own value, and shows in the weights that it moves.
#pragma once

#include "upgrade/pair_referee.h"

namespace tfreplay {

// Not thread-safe.
class StateLock {
 public:
  // `runs` must outlive it.
  explicit StateLock(const RunPairs& runs) : runs_(runs) {}

  // Returns those of `own` that must change, with their new values.
  std::vector<Variable> Changes(const CallPair& pair, const Turn& base,
                                const std::vector<Variable>& own);
  // Rounding can move a deep network's gradients by several percent. If that leaves a slot with no
  // partner, the referee's turns decide.
  void PairSlots(const CallPair& pair, const Both<Turn>& turns, PairReferee& referee);
  // For the values of each pair of calls, once they have been compared.
  void NoteJudged(const std::vector<PairedValue>& values);

  // A weight that had another value in the new run, although chance had no part in it.
  struct OtherWeight {
    Difference difference;
    Both<Origin> origins;
    bool follows_training = false;
  };
  [[nodiscard]] const std::vector<OtherWeight>& other_weights() const { return other_weights_; }

 private:
  void CompareWeight(const Sketch& call, const std::string& label,
                     const Both<const Weight*>& weights, const Both<Tensor>& values);

  [[nodiscard]] bool HasComeApart(const CallPair& pair, const Variable& own,
                                  const Variable& base) const;
  [[nodiscard]] std::map<std::string, std::string> NewSlots(const CallPair& pair,
                                                            const Both<Turn>& turns) const;

  const RunPairs& runs_;
  // The old run's slot for each of the new run's, or "".
  std::map<std::string, std::string> slots_;
  // For each of the new run's sums, the hashes of the two values that were last compared.
  std::map<std::string, std::pair<size_t, size_t>> judged_sums_;
  std::set<std::string> taken_slots_;
  std::vector<OtherWeight> other_weights_;  // The first time for each name.
  std::set<std::string> other_names_;
  bool has_trained_ = false;
};

}  // namespace tfreplay
