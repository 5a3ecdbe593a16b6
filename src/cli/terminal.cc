#include "cli/terminal.h"

#include <unistd.h>

#include <cstdlib>

#include "base/descriptor.h"
#include "base/text.h"

namespace tfreplay::cli {
namespace {

std::string_view EnvironmentValue(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool WantsColour(int descriptor) {
  if (!EnvironmentValue("NO_COLOR").empty()) return false;
  if (const auto forced = EnvironmentValue("FORCE_COLOR"); !forced.empty()) return forced != "0";
  return isatty(descriptor) != 0 && EnvironmentValue("TERM") != "dumb";
}

void TellLabelled(std::string_view before, Tone tone, std::string_view label,
                  std::string_view text) {
  StyledText line("tfreplay: " + PrintableLines(before));
  line.Append(label, tone).Append(PrintableLines(text) + "\n");
  WriteAll(STDERR_FILENO, WantsColour(STDERR_FILENO) ? line.coloured() : line.plain());
}

}  // namespace

void Print(std::string_view text) {
  if (!WriteAll(STDOUT_FILENO, text)) ThrowSystemError("cannot write to standard output");
}

void PrintText(const StyledText& text) {
  Print(WantsColour(STDOUT_FILENO) ? text.coloured() : text.plain());
}

void Tell(std::string_view text) { TellLabelled("", Tone::kPlain, "", text); }

void Warn(const std::string& text) { TellLabelled("", Tone::kUndecided, "warning", ": " + text); }

void WarnOfEach(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) Warn(text);
}

void TellError(const std::string& text) { TellLabelled("", Tone::kBad, "error", ": " + text); }

void TellNext(const std::string& words, const std::string& text) {
  TellLabelled(text.empty() ? "" : text + "\n  ", Tone::kLabel, "next",
               ": tfreplay " + Printable(words));
}

}  // namespace tfreplay::cli
