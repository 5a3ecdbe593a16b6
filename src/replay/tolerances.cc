#include "replay/tolerances.h"

#include <fnmatch.h>

#include <algorithm>

#include "core/dtype.h"
#include "core/state_ops.h"
#include "graph/tensor_name.h"

namespace tfreplay {
namespace {

using TolerancePart = std::optional<double> ToleranceChoice::*;

// A snapshot of a Session fetches the ops that read its variables.
TensorName WithoutReader(std::string_view output) {
  TensorName name = TensorName::Parse(output);
  for (const std::string_view suffix :
       {std::string_view("/Read/ReadVariableOp"), kAddedReaderSuffix}) {
    if (name.node.ends_with(suffix)) name.node.remove_suffix(suffix.size());
  }
  return name;
}

bool IsWildcard(char c) { return c == '*' || c == '?' || c == '['; }

// A set in brackets stands for one character, and is no plain one.
int PlainCharacters(std::string_view pattern) {
  int count = 0;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '[')
      i = std::min(pattern.find(']', i + 2), pattern.size() - 1);
    else if (!IsWildcard(pattern[i]))
      ++count;
  }
  return count;
}

// Of patterns that are equally specific, the strictest wins, so their order never matters.
std::optional<double> NamedPart(const NamedTolerances& by_output, const NamedTolerances& by_pattern,
                                const std::string& output, TolerancePart part) {
  std::optional<double> chosen;
  for (const auto& [name, choice] : by_output) {
    if (choice.*part && NamesOutput(name, output)) chosen = choice.*part;
  }
  if (chosen) return chosen;
  std::optional<std::pair<int, double>> best;
  for (const auto& [pattern, choice] : by_pattern) {
    const std::optional<double> value = choice.*part;
    if (!value || !PatternMatchesOutput(pattern, output)) continue;
    const std::pair rank(-PlainCharacters(pattern), *value);
    best = std::min(best.value_or(rank), rank);
  }
  return best ? std::optional(best->second) : std::nullopt;
}

}  // namespace

bool NamesOutput(std::string_view name, std::string_view output) {
  return WithoutReader(name) == WithoutReader(output);
}

bool PatternMatchesOutput(const std::string& pattern, std::string_view output) {
  const auto matches = [&](const std::string& text) {
    return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
  };
  const auto matches_name = [&](const TensorName& name) {
    return matches(name.ToString()) || (name.slot == 0 && matches(std::string(name.node)));
  };
  return matches_name(WithoutReader(output)) || matches_name(TensorName::Parse(output));
}

void SeparatePatterns(NamedTolerances& by_output, NamedTolerances& by_pattern,
                      const std::function<std::set<std::string>()>& output_names) {
  std::optional<std::set<std::string>> outputs;
  for (const auto& entry : NamedTolerances(by_output)) {
    const std::string& name = entry.first;
    if (std::ranges::none_of(name, IsWildcard)) continue;
    if (!outputs) outputs = output_names();
    const auto is_named = [&](const std::string& output) { return NamesOutput(name, output); };
    if (std::ranges::none_of(*outputs, is_named)) by_pattern.insert(by_output.extract(name));
  }
}

ToleranceChoice ChosenTolerance(const ReplayOptions& options, const std::string& name,
                                DType dtype) {
  const bool takes_general = IsFloating(dtype) || dtype == DType::kString;
  const StoredTolerances& stored = options.stored_tolerances;
  // A pattern is meant for the floats that it matches. An integer needs its exact name.
  const auto named = [&](const auto& by_output, const auto& by_pattern, TolerancePart part) {
    return takes_general ? NamedPart(by_output, by_pattern, name, part)
                         : NamedPart(by_output, {}, name, part);
  };
  const auto choose = [&](TolerancePart part) {
    auto value = named(options.tolerance_by_output, options.tolerance_by_pattern, part);
    if (!value && takes_general) value = options.tolerance.*part;
    if (!value) value = named(stored.by_output, stored.by_pattern, part);
    if (!value && takes_general) value = stored.tolerance.*part;
    return value;
  };
  return {choose(&ToleranceChoice::rtol), choose(&ToleranceChoice::atol)};
}

Tolerance ToleranceFor(const ReplayOptions& options, const std::string& name, DType dtype) {
  const ToleranceChoice chosen = ChosenTolerance(options, name, dtype);
  const Tolerance usual = DefaultTolerance(dtype);
  return {chosen.rtol.value_or(usual.rtol), chosen.atol.value_or(usual.atol)};
}

}  // namespace tfreplay
