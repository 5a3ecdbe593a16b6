#include "report/styled_text.h"

#include <array>

namespace tfreplay {

Tone ToneOf(Verdict verdict) {
  if (verdict <= Verdict::kClose) return Tone::kGood;
  return verdict <= Verdict::kUnverifiable ? Tone::kUndecided : Tone::kBad;
}

StyledText& StyledText::Append(std::string_view text, Tone tone) {
  // In the order of Tone: bold green, yellow, red and cyan.
  static constexpr std::array<std::string_view, 5> kStarts = {"", "\x1b[1;32m", "\x1b[1;33m",
                                                              "\x1b[1;31m", "\x1b[1;36m"};
  plain_ += text;
  coloured_.append(kStarts[static_cast<size_t>(tone)]).append(text);
  if (tone != Tone::kPlain) coloured_ += "\x1b[0m";
  return *this;
}

StyledText& StyledText::AppendStyled(const StyledText& more) {
  plain_ += more.plain_;
  coloured_ += more.coloured_;
  return *this;
}

}  // namespace tfreplay
