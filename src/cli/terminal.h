// The commands write to standard output and standard error through these functions. Text is
// coloured on a terminal unless NO_COLOR is set, and wherever FORCE_COLOR asks for it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/styled_text.h"

namespace tfreplay::cli {

// A result, to standard output. Throws Error if it cannot be written.
void Print(std::string_view text);
// The same for a report that people read.
void PrintText(const StyledText& text);

// Each writes "tfreplay: " and a message to standard error, and makes the message printable.
void Tell(std::string_view text);
void Warn(const std::string& text);
void WarnOfEach(const std::vector<std::string>& texts);
void TellError(const std::string& text);
// `words` is what to type after "tfreplay". It goes under `text`, if there is any.
void TellNext(const std::string& words, const std::string& text = "");

}  // namespace tfreplay::cli
