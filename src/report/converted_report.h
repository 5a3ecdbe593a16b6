// Renders the check and the explanation of a converted model, as text and as JSON.
#pragma once

#include "converted/explain_conversion.h"
#include "report/replay_text.h"

namespace tfreplay {

constexpr Wording kConvertedWording{"", " in TensorFlow", "TensorFlow", "converted"};

StyledText ConvertedText(const ConvertedResult& result, Detail detail);
std::string ToJson(const ConvertedResult& result);

struct ConvertedExplainReport {
  ConvertedExplanation found;
  std::string small_file;  // Where it was written, if it was.
};

StyledText ExplainText(const ConvertedExplainReport& report, Detail detail);
std::string ToJson(const ConvertedExplainReport& report);

}  // namespace tfreplay
