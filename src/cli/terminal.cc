#include "cli/terminal.h"

#include <unistd.h>

#include "base/descriptor.h"
#include "base/text.h"
#include "cli/colour.h"

namespace tfreplay::cli {

void Print(std::string_view text) {
  if (!WriteAll(STDOUT_FILENO, text)) ThrowSystemError("cannot write to standard output");
}

void PrintText(std::string_view text) {
  WantsColour(STDOUT_FILENO) ? Print(Coloured(text)) : Print(text);
}

void Tell(std::string_view text) {
  const std::string line = "tfreplay: " + PrintableLines(text) + "\n";
  WriteAll(STDERR_FILENO, WantsColour(STDERR_FILENO) ? Coloured(line) : line);
}

void Warn(const std::string& text) { Tell("warning: " + text); }

}  // namespace tfreplay::cli
