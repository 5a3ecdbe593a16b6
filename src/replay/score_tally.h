// Counts the rows of scores whose top class or top five changed.
#pragma once

#include <map>

#include "replay/fetched_output.h"
#include "tfreplay/model_impact.h"

namespace tfreplay {

// It follows a bounded number of outputs, and reads only the rows whose bytes differ.
class ScoreTally {
 public:
  // Ignores an output that does not look like scores.
  void Add(const FetchedOutput& output);
  // Those with the most changes come first.
  [[nodiscard]] std::vector<ScoreChanges> Result() const;

 private:
  ScoreChanges* TallyFor(const FetchedOutput& output);
  [[nodiscard]] bool RepeatsScores(const FetchedOutput& output) const;

  std::map<std::pair<std::string, int64_t>, ScoreChanges> tallies_;  // By family and classes.
};

}  // namespace tfreplay
