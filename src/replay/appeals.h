// Follows where each value of a replay comes from, so that the first test can judge a variable by
// its update, and the referee can run the right calls again.
#pragma once

#include "replay/first_test.h"
#include "replay/outcome.h"

namespace tfreplay {

class Referee;

// Not thread-safe.
class Appeals {
 public:
  // `referee` may be null, and must otherwise outlive this object.
  Appeals(Referee* referee, CallRange chosen, bool is_against_float64)
      : referee_(referee), chosen_(chosen), is_against_float64_(is_against_float64) {}

  // `value` need only identify the value. A value that something else may have changed, such as a
  // race, cannot be run again as it was. Both must come before NoteCall.
  enum class Repeatable { kNo, kYes };
  [[nodiscard]] Grounds ForResult(const RunningCall& call, NamedValue value,
                                  Repeatable repeatable) const;
  // For a variable's value after the call, or in a snapshot. It must come after NoteCall.
  [[nodiscard]] Grounds ForVariable(const RunningCall& call, const Influence& variable,
                                    const State& state, Repeatable repeatable) const;

  // Passes the call's lineage on to what it wrote and made.
  static void NoteCall(const RunningCall& call);
  // Both sides now hold this value.
  static void NoteSame(State& variable, const Tensor& value) {
    variable.lineage = {.start = value};
  }

 private:
  [[nodiscard]] Grounds GroundsOf(const RunningCall& call, NamedValue value, const Lineage& lineage,
                                  Repeatable repeatable) const;

  Referee* referee_;
  CallRange chosen_;
  bool is_against_float64_;
};

}  // namespace tfreplay
