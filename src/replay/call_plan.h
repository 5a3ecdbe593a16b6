#pragma once

#include <vector>

#include "graph/effects.h"
#include "replay/doubts.h"

namespace tfreplay {

// A signature's effects, tied to one session's state. It carries doubts through a call.
class CallPlan {
 public:
  // One for each influence: the state that it is, or the doubts that it always brings.
  struct Input {
    State* state = nullptr;
    Doubts doubts;

    void AddTo(Doubts& all) const;
  };

  CallPlan() = default;
  CallPlan(Effects effects, std::vector<Input> inputs);

  [[nodiscard]] const Effects& effects() const { return effects_; }
  [[nodiscard]] bool uses_state() const { return !used_.empty(); }
  [[nodiscard]] OutputRole RoleOf(size_t output) const;

  [[nodiscard]] Doubts OfOutput(size_t output) const;
  [[nodiscard]] Doubts OfCall() const;

  // Whether one of the two writes state that the other uses.
  [[nodiscard]] bool ConflictsWith(const CallPlan& other) const;

  enum class Completion { kWhole, kPartial };
  // Updates the state that the call writes. `own` are the doubts of this one call, and `drift`
  // is what to call it if variables that were seen to be inexact are trained further.
  void ApplyWrites(const Doubts& own, Completion completion, CauseId drift) const;
  // The output was close. That casts doubt on the variables that it read and that the call writes.
  void NoteInexact(size_t output) const;

  void Abandon(CauseId cause) const;
  [[nodiscard]] CauseId abandoned() const;

 private:
  [[nodiscard]] Doubts Of(const std::vector<int>& influences) const;
  [[nodiscard]] bool IsVariable(int influence) const;

  Effects effects_;
  std::vector<Input> inputs_;
  std::vector<State*> used_;  // Sorted, as is the next.
  std::vector<State*> written_;
};

}  // namespace tfreplay
