#include "pairing/draw_seeds.h"

#include <algorithm>

namespace tfreplay {

DrawSeeds::DrawSeeds(const RunPairs& runs) {
  for (const CallPair& pair : runs.calls) {
    const std::vector<std::string>& first = runs.First(pair).flow->draws.nodes;
    const std::vector<std::string>& second = runs.Second(pair).flow->draws.nodes;
    if (first.size() == second.size()) {
      for (size_t i = 0; i < first.size(); ++i)
        Share(NumberOf(runs.first, first[i]), NumberOf(runs.second, second[i]));
      continue;
    }
    for (const std::string& node : first) Share(0, NumberOf(runs.first, node));
    for (const std::string& node : second) Share(0, NumberOf(runs.second, node));
  }
}

int32_t DrawSeeds::Of(const Outline& run, const std::string& node) const {
  const auto found = numbers_.find({&run, node});
  return found != numbers_.end() ? -GroupOf(found->second) : 0;
}

bool DrawSeeds::TellsApart(const Outline& run, const Sketch& call) const {
  const std::vector<std::string>& draws = call.flow->draws.nodes;
  return std::ranges::any_of(
      draws, [&](const std::string& node) { return Of(run, node) != Of(run, draws.front()); });
}

int32_t DrawSeeds::NumberOf(const Outline& run, const std::string& node) {
  const auto [entry, is_new] = numbers_.try_emplace({&run, node}, shares_with_.size());
  if (is_new) shares_with_.push_back(entry->second);
  return entry->second;
}

int32_t DrawSeeds::GroupOf(int32_t number) const {
  while (shares_with_[number] != number) number = shares_with_[number];
  return number;
}

void DrawSeeds::Share(int32_t a, int32_t b) {
  const auto [lower, higher] = std::minmax({GroupOf(a), GroupOf(b)});
  shares_with_[higher] = lower;
}

}  // namespace tfreplay
