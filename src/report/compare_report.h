// Renders the results of `compare` and `diff` as text and as JSON.
#pragma once

#include "compare/compare_setups.h"
#include "compare/diff.h"
#include "report/replay_text.h"

namespace tfreplay {

std::string ChangeLine(const GraphChange& change, const Wording& wording);

StyledText CompareText(const CompareResult& result, Detail detail);
StyledText DiffText(const DiffResult& result, Detail detail);

std::string ToJson(const CompareResult& result);
std::string ToJson(const DiffResult& result);

}  // namespace tfreplay
