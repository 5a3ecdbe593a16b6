// A Turn is what one run's graph did in one pair of calls.
#pragma once

#include "compare/trial.h"
#include "replay/judge.h"
#include "upgrade/transplanted_stream.h"

namespace tfreplay {

struct Turn {
  CallInState start;
  Outcome outcome;  // If a later call opens it, that one's outputs are here too.

  // These return null if the call does not use the variable.
  [[nodiscard]] const Variable* Before(const std::string& state) const;
  [[nodiscard]] const Variable* After(const std::string& state) const;

  // `opening` is the outcome of the later call that `call` is opened by.
  void TakeOutputsOf(Outcome opening, const Sketch& call);
};

// A call that runs out of data has trained until then.
inline bool DidItsWork(const Outcome& outcome) {
  const Status& status = outcome.response.status;
  return !outcome.unanswered && (status.ok() || status.code == Code::kOutOfRange);
}

// A result, or a weight after its update. `own` is the new run's, and `base` the old one's.
struct PairedValue {
  std::string name;
  Both<NamedValue> values;
  Start start;
  bool is_total = false;
  bool is_guess = false;  // Two sums with other names, which may mean other things.

  [[nodiscard]] bool is_weight() const { return values.own.kind == NamedValue::Kind::kVariable; }
};

struct PairedValues {
  std::vector<PairedValue> values;  // The results come first.
  bool has_lone_results = false;
  std::vector<std::string> lone_totals;  // The old run's.
};

PairedValues PairValuesOf(const RunPairs& runs, const CallPair& pair, const Both<Turn>& turns);

// Cuts the pair's two calls out, each with the state that it had in its turn.
Both<Experiment> IsolateTurns(const TwoRuns& runs, const CallPair& pair, const Both<Turn>& turns,
                              const fs::path& folder);

// The same setup, in float64.
Setup InFloat64(Setup setup);

}  // namespace tfreplay
