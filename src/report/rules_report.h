// Says which tfreplay.toml files were applied, and what they set. A file can loosen a gate, so
// every report shows it.
#pragma once

#include "replay/stored_rules.h"
#include "report/styled_text.h"

namespace tfreplay {

// One line for each file, with its rules spelled as flags.
StyledText RulesText(const std::vector<StoredRules>& files);
// Adds "settings_files" to a JSON report.
std::string WithRules(const std::string& document, const std::vector<StoredRules>& files);

}  // namespace tfreplay
