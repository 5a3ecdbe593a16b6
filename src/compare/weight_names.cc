#include "compare/weight_names.h"

#include <fmt/core.h>

namespace tfreplay {
namespace {

// Each Keras keeps its counters, metrics and slots in its own way.
enum class Keras { kSame, kOther };

// The variables that have no name yet, and that may have a counterpart.
std::map<std::string, std::vector<size_t>> UnnamedByLabel(const Outline& run,
                                                          const WeightNames& names, Keras keras) {
  std::map<std::string, std::vector<size_t>> groups;
  for (size_t i = 0; i < run.variables.size(); ++i) {
    const OutlinedVariable& one = run.variables[i];
    if (!names.contains(i) &&
        (keras == Keras::kSame ? one.is_float || one.is_sum : one.is_unshown_sum))
      groups[keras == Keras::kSame ? one.label : EndOfName(one.label, 1)].push_back(i);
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
  const Keras keras = runs.have_same_keras() ? Keras::kSame : Keras::kOther;
  auto their_rest = UnnamedByLabel(runs.second, theirs, keras);
  for (const auto& [label, group] : UnnamedByLabel(runs.first, ours, keras)) {
    const bool has_partners = their_rest[label].size() == group.size();
    for (size_t i = 0; i < group.size(); ++i) {
      if (has_partners || runs.first.variables[group[i]].is_sum) ours[group[i]] = new_name(label);
      if (has_partners) theirs[their_rest[label][i]] = ours[group[i]];
    }
  }
  return {ours, theirs};
}

}  // namespace tfreplay
