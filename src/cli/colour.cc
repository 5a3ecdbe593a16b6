#include "cli/colour.h"

#include <re2/re2.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace tfreplay::cli {
namespace {

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

struct Style {
  const char* words;
  const char* code;
};

constexpr std::array<Style, 4> kStyles = {{
    {"identical|close|passed|faster|nothing to explain", "1;32"},
    {"unverifiable|drifted|undecided|not-reached|not located|warning", "1;33"},
    {"diverge[ds]|error-changed|incompatible|timed-out|crashe[ds]|hangs|ends differently|"
     "unreadable|failed|slower|error|first NaN or infinity",
     "1;31"},
    {"next|remedy|cause|note", "1;36"},
}};

}  // namespace

bool WantsColour(int descriptor) {
  if (!Variable("NO_COLOR").empty()) return false;
  if (const auto forced = Variable("FORCE_COLOR"); !forced.empty()) return forced != "0";
  return isatty(descriptor) != 0 && Variable("TERM") != "dumb";
}

std::string Coloured(std::string_view text) {
  std::string coloured(text);
  for (const auto& [words, code] : kStyles) {
    const RE2 pattern(std::string(R"((?m)^( *(?:tfreplay: )?(?:call \d+ )?)()") + words +
                      ")(:|  | at )");
    RE2::GlobalReplace(&coloured, pattern, std::string("\\1\x1b[") + code + "m\\2\x1b[0m\\3");
  }
  return coloured;
}

}  // namespace tfreplay::cli
