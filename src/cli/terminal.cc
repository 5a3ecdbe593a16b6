#include "cli/terminal.h"

#include <unistd.h>

#include "base/descriptor.h"
#include "base/text.h"

namespace tfreplay::cli {

void Print(std::string_view text) {
  if (!WriteAll(STDOUT_FILENO, text)) ThrowSystemError("cannot write to standard output");
}

void Tell(std::string_view text) {
  WriteAll(STDERR_FILENO, "tfreplay: " + PrintableLines(text) + "\n");
}

void Warn(const std::string& text) { Tell("warning: " + text); }

}  // namespace tfreplay::cli
