#include "compare/weight_names.h"

#include <fmt/core.h>

#include "replay/packages.h"

namespace tfreplay {
namespace {

// The float variables that have no name yet.
std::map<std::string, std::vector<size_t>> UnnamedByLabel(const Outline& run,
                                                          const WeightNames& names) {
  std::map<std::string, std::vector<size_t>> groups;
  for (size_t i = 0; i < run.variables.size(); ++i) {
    if (run.variables[i].is_float && !names.contains(i))
      groups[run.variables[i].label].push_back(i);
  }
  return groups;
}

}  // namespace

std::pair<WeightNames, WeightNames> NameWeights(const RunPairs& runs) {
  WeightNames ours;
  WeightNames theirs;
  std::map<std::string, int> uses;
  const auto new_name = [&](const std::string& label) {
    return ++uses[label] == 1 ? label : fmt::format("{} ({})", label, uses[label]);
  };
  for (const CallPair& pair : runs.calls) {
    for (const auto& [i, j] : pair.weights->pairs) {
      const size_t variable = (*runs.First(pair).weights)[i].variable;
      if (!ours.contains(variable)) ours[variable] = new_name(runs.first.variables[variable].label);
      theirs.try_emplace((*runs.Second(pair).weights)[j].variable, ours[variable]);
    }
  }
  // Each Keras keeps its counters, metrics and slots in its own way.
  if (KerasVersionIn(runs.first.packages) != KerasVersionIn(runs.second.packages))
    return {ours, theirs};
  auto their_rest = UnnamedByLabel(runs.second, theirs);
  for (const auto& [label, group] : UnnamedByLabel(runs.first, ours)) {
    if (their_rest[label].size() != group.size()) continue;
    for (size_t i = 0; i < group.size(); ++i)
      theirs[their_rest[label][i]] = ours[group[i]] = new_name(label);
  }
  return {ours, theirs};
}

}  // namespace tfreplay
