#pragma once

#include <string>
#include <string_view>

namespace tfreplay::cli {

// A result, to standard output. Throws Error if it cannot be written.
void Print(std::string_view text);

// The same for a report that people read, in colour where that is wanted.
void PrintText(std::string_view text);

// "tfreplay: text", to standard error.
void Tell(std::string_view text);
void Warn(const std::string& text);

}  // namespace tfreplay::cli
