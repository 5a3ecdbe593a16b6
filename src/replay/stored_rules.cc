#include "replay/stored_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "replay/tolerances.h"
#include "trace/settings_file.h"

namespace tfreplay {
namespace {

constexpr std::string_view kNamedExample = R"("*/bias" = { atol = 1e-3 })";

class RulesReader {
 public:
  explicit RulesReader(fs::path file) : rules_{std::move(file)} {}

  std::optional<StoredRules> Read() {
    const toml::table table = ParseSettingsFile(rules_.file);
    StoredTolerances& tolerances = rules_.tolerances;
    tolerances.tolerance = ChoiceIn(table);
    if (const toml::node* named = table.get("tolerances")) ReadNamed(*named);
    if (const toml::node* accept = table.get("accept")) ReadAccept(*accept);
    if (!tolerances.tolerance.rtol && !tolerances.tolerance.atol && tolerances.by_output.empty() &&
        rules_.accept.empty())
      return std::nullopt;
    return std::move(rules_);
  }

 private:
  [[noreturn]] void Refuse(const toml::node& node, const std::string& message) const {
    throw ErrorInSettings(rules_.file, node.source(), message);
  }

  [[nodiscard]] std::optional<double> AmountIn(const toml::table& table,
                                               std::string_view key) const {
    const toml::node* node = table.get(key);
    if (node == nullptr) return std::nullopt;
    const auto value = node->is_number() ? node->value<double>() : std::nullopt;
    if (value && std::isfinite(*value) && *value >= 0) return value;
    std::string message =
        fmt::format("{} must be a number from 0 up, without quotes, such as 1e-4", key);
    if (!node->is_number())
      message += fmt::format("; names go under [tolerances], as in {}", kNamedExample);
    Refuse(*node, message);
  }

  [[nodiscard]] ToleranceChoice ChoiceIn(const toml::table& table) const {
    return {AmountIn(table, "rtol"), AmountIn(table, "atol")};
  }

  void ReadNamed(const toml::node& named) {
    if (!named.is_table())
      Refuse(named, fmt::format("tolerances must be a table; write [tolerances], and below it {}",
                                kNamedExample));
    for (const auto& [name, node] : *named.as_table()) {
      // In TOML, every key after a table's heading belongs to that table.
      if (name == "accept" && !node.is_table()) Refuse(node, "move accept above [tolerances]");
      if (!node.is_table() || node.as_table()->empty() || name.empty())
        Refuse(node, fmt::format("\"{}\" under [tolerances] must be a name with its rtol or atol, "
                                 "as in {}; a tolerance for all floats goes above [tolerances]",
                                 name.str(), kNamedExample));
      for (const auto& [key, value] : *node.as_table()) {
        if (key != "rtol" && key != "atol")
          Refuse(value, fmt::format("{} is neither rtol nor atol; put a name that has a dot in "
                                    "quotes, and other settings above [tolerances]",
                                    key.str()));
      }
      rules_.tolerances.by_output[std::string(name.str())] = ChoiceIn(*node.as_table());
    }
  }

  void ReadAccept(const toml::node& accept) {
    constexpr const char* kForm = R"(accept must be a list of kinds, such as ["unseeded-op"])";
    if (!accept.is_array()) Refuse(accept, kForm);
    const std::vector<FindingCode> kinds = UncheckedKinds();
    std::vector<std::string> names;
    names.reserve(kinds.size());
    for (const FindingCode kind : kinds) names.emplace_back(FindingCodeName(kind));
    for (const toml::node& node : *accept.as_array()) {
      if (!node.is_string()) Refuse(node, kForm);
      const std::string& word = node.as_string()->get();
      const auto kind = std::ranges::find(kinds, word, FindingCodeName);
      if (kind == kinds.end())
        Refuse(node,
               fmt::format("{} is not a kind of unchecked work{}", word, Suggestion(word, names)));
      rules_.accept.insert(*kind);
    }
  }

  StoredRules rules_;
};

}  // namespace

std::optional<StoredRules> RulesBeside(const fs::path& source) {
  // A model is a folder, whose name may end in "/" or be ".".
  std::error_code ignored;
  const fs::path folder =
      fs::is_directory(source, ignored) ? (source / "..").lexically_normal() : source.parent_path();
  const fs::path file = folder / "tfreplay.toml";
  if (!fs::exists(fs::symlink_status(file, ignored))) return std::nullopt;
  return RulesReader(file).Read();
}

std::optional<StoredRules> ApplyRulesBeside(
    const fs::path& source, const std::function<std::set<std::string>()>& output_names,
    ReplayOptions& options) {
  std::optional<StoredRules> rules = RulesBeside(source);
  if (!rules) return rules;
  StoredTolerances& stored = options.stored_tolerances = rules->tolerances;
  SeparatePatterns(stored.by_output, stored.by_pattern, output_names);
  options.accept.insert(rules->accept.begin(), rules->accept.end());
  return rules;
}

}  // namespace tfreplay
