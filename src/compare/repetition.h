// Runs a failed call again on both sides, to see whether each agrees with itself.
#pragma once

#include <set>

#include "compare/trial.h"

namespace tfreplay {

// A Symptom decides whether two outcomes show the failure that is being investigated.
class Symptom {
 public:
  // Only the values that `findings` blame for the call's failure count; excused ones do not.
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
  [[nodiscard]] bool Differ(const NamedValue& own, const NamedValue& base) const;

  ReplayOptions options_;
  std::map<std::string, Tensor> starts_;  // Of the variables, by their state.
  // The referee found a fault in what would pass without one.
  bool is_subtle_ = false;
  std::set<std::string> names_;  // Empty for all.
};

struct Retrial {
  Experiment experiment;
  Both<bool> agrees_with_itself{true, true};
  Both<Outcome> again;
};

// Writes the experiment to `file`. If a side gives other results with few of the earlier calls, it
// tries again with all of them.
Retrial Repeat(const SourceOpener& open, const Failure& failure, const Symptom& symptom,
               const CompareOptions& options, const fs::path& file);

}  // namespace tfreplay
