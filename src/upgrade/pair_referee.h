// Decides whether two graphs differ only in how they round, by running both in float64. Two ways to
// write one formula then agree, and two formulas still do not.
#pragma once

#include "explain/explanation.h"
#include "upgrade/turn.h"

namespace tfreplay {

// Not thread-safe.
class PairReferee {
 public:
  // The references must outlive it.
  PairReferee(const TwoRuns& runs, const ExplainOptions& options)
      : runs_(runs), options_(options) {}

  // The pair and its turns must stay as they are until the next call.
  void Open(const CallPair& pair, const Both<Turn>& turns);
  // Nothing if the calls cannot run in float64.
  std::optional<Ruling> Rule(const PairedValue& value);
  // The open pair's turns in float64, or null if the calls cannot run so. Valid until Open.
  const Both<Turn>* WideTurns();

 private:
  // What float64 has shown to be rounding in the calls of one role. Each size is that of the
  // difference, over that of the result or the update.
  struct Precedents {
    uint64_t turns = 0;      // How many pairs have been opened.
    uint64_t heard_at = 0;   // `turns` at the latest ruling in float64.
    uint64_t failed_at = 0;  // The same for the latest pair that could not run in float64.
    double common = 0;       // The size that holds for every tensor.
    std::map<std::string, double> by_name;
  };

  void RunInFloat64();

  const TwoRuns& runs_;
  const ExplainOptions& options_;
  const CallPair* pair_ = nullptr;
  const Both<Turn>* turns_ = nullptr;
  std::optional<std::vector<PairedValue>> wide_;  // Of the open pair, once it has been run.
  std::optional<Both<Turn>> wide_turns_;
  std::map<Role, Precedents> precedents_;
};

}  // namespace tfreplay
