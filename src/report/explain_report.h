// Renders the result of `explain` as text and as JSON.
#pragma once

#include "explain/explanation.h"
#include "report/replay_text.h"

namespace tfreplay {

struct ExplainReport {
  Explanation explanation;
  std::string small_file;  // Where they were written, if they were.
  std::string script_file;
};

StyledText ExplainText(const ExplainReport& report, Detail detail);
std::string ToJson(const ExplainReport& report);

}  // namespace tfreplay
