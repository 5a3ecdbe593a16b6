// Chooses a seed for each random node of two runs. The n-th draw of a call gets the seed of the
// n-th draw of its partner. Other draws get other seeds, or two dropout masks would be equal, and
// a loss on their difference would be 0 in both graphs, whatever its formula.
#pragma once

#include <map>

#include "pairing/run_pairs.h"

namespace tfreplay {

class DrawSeeds {
 public:
  DrawSeeds() = default;  // Gives every draw the same seed.
  explicit DrawSeeds(const RunPairs& runs);

  // `run` is one of the two outlines, and `node` a DrawName. No seed is above 0, which leaves those
  // to initial weights.
  [[nodiscard]] int32_t Of(const Outline& run, const std::string& node) const;
  [[nodiscard]] bool TellsApart(const Outline& run, const Sketch& call) const;

 private:
  int32_t NumberOf(const Outline& run, const std::string& node);
  [[nodiscard]] int32_t GroupOf(int32_t number) const;
  void Share(int32_t a, int32_t b);

  std::map<std::pair<const Outline*, std::string>, int32_t> numbers_;
  std::vector<int32_t> shares_with_ = {0};  // For each number, itself or a lower one.
};

}  // namespace tfreplay
