// Runs a failed call again on both sides, to see whether each agrees with itself.
#pragma once

#include <set>

#include "compare/trial.h"

namespace tfreplay {

// What it is about two outcomes that counts as the failure.
class Symptom {
 public:
  // `findings` say which values were held against the call, and which were excused.
  Symptom(const Failure& failure, const std::vector<Finding>& findings,
          const ReplayOptions& options);
  // Any difference beyond tolerance.
  explicit Symptom(const ReplayOptions& options) : options_(options) {}

  [[nodiscard]] std::vector<const NamedValue*> FailingValues(const Outcome& own,
                                                             const Outcome& base) const;
  [[nodiscard]] bool ShowsIn(const Outcome& own, const Outcome& base) const {
    return EndDifferently(own, base) || !FailingValues(own, base).empty();
  }

 private:
  ReplayOptions options_;
  std::set<std::string> names_;  // Empty for all.
};

struct Retrial {
  Experiment experiment;
  Both<bool> agrees_with_itself{true, true};
  Both<Outcome> again;
};

// `file` is for the experiment.
Retrial Repeat(const SourceOpener& open, const Failure& failure, const Symptom& symptom,
               const CompareOptions& options, const fs::path& file);

}  // namespace tfreplay
