#pragma once

#include <string>
#include <string_view>

namespace tfreplay::cli {

// On a terminal, unless NO_COLOR is set or TERM is dumb; and anywhere with FORCE_COLOR.
bool WantsColour(int descriptor);

// Marks the words that lead a line and say how it went: verdicts, "error", "next".
std::string Coloured(std::string_view text);

}  // namespace tfreplay::cli
