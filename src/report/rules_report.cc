#include "report/rules_report.h"

#include <fmt/core.h>

#include "base/text.h"
#include "report/json_parts.h"
#include "report/text_writer.h"

namespace tfreplay {
namespace {

std::string ChoiceAsFlags(const std::string& prefix, const ToleranceChoice& choice) {
  std::string flags;
  if (choice.rtol) flags += " --rtol " + ShellQuoted(fmt::format("{}{}", prefix, *choice.rtol));
  if (choice.atol) flags += " --atol " + ShellQuoted(fmt::format("{}{}", prefix, *choice.atol));
  return flags;
}

std::string RulesAsFlags(const StoredRules& rules) {
  std::string flags = ChoiceAsFlags("", rules.tolerances.tolerance);
  for (const auto& [name, choice] : rules.tolerances.by_output)
    flags += ChoiceAsFlags(name + ":", choice);
  for (const FindingCode kind : rules.accept)
    flags += fmt::format(" --accept {}", FindingCodeName(kind));
  return flags.substr(1);
}

Json ChoiceJson(const ToleranceChoice& choice) {
  return {{"rtol", OrNull(choice.rtol)}, {"atol", OrNull(choice.atol)}};
}

Json RulesJson(const StoredRules& rules) {
  Json json = {{"file", rules.file.native()}};
  json.update(ChoiceJson(rules.tolerances.tolerance));
  Json& named = json["tolerances"] = Json::object();
  for (const auto& [name, choice] : rules.tolerances.by_output) named[name] = ChoiceJson(choice);
  json["accept"] = ListOf(rules.accept, FindingCodeName);
  json["flags"] = RulesAsFlags(rules);
  return json;
}

}  // namespace

StyledText RulesText(const std::vector<StoredRules>& files) {
  TextWriter out;
  if (!files.empty()) out.Line();
  for (const StoredRules& rules : files)
    out.Labelled("applied", fmt::format("{} sets {}", rules.file.native(), RulesAsFlags(rules)));
  return out.styled();
}

std::string WithRules(const std::string& document, const std::vector<StoredRules>& files) {
  Json json = Json::parse(document);
  json["settings_files"] = ListOf(files, RulesJson);
  return Document(json);
}

}  // namespace tfreplay
