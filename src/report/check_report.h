// Renders the result of `check` as text and as JSON.
#pragma once

#include "report/replay_text.h"

namespace tfreplay {

struct CheckResult;

StyledText CheckText(const CheckResult& result, Detail detail);
std::string ToJson(const CheckResult& result);

}  // namespace tfreplay
