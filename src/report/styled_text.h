// Text in which some words have a tone, which a terminal shows as a colour. Whoever writes a word
// gives it its tone, so nothing that a recording or a message happens to say can change a colour.
#pragma once

#include <string>
#include <string_view>

#include "tfreplay/replay.h"

namespace tfreplay {

enum class Tone { kPlain, kGood, kUndecided, kBad, kLabel };

Tone ToneOf(Verdict verdict);

// All text that it is given must be printable already; see base/text.h.
class StyledText {
 public:
  StyledText() = default;
  StyledText(const std::string& text) : plain_(text), coloured_(text) {}

  StyledText& Append(std::string_view text, Tone tone = Tone::kPlain);
  StyledText& AppendStyled(const StyledText& more);

  [[nodiscard]] const std::string& plain() const { return plain_; }
  // With ANSI escape codes.
  [[nodiscard]] const std::string& coloured() const { return coloured_; }

 private:
  std::string plain_;
  std::string coloured_;
};

}  // namespace tfreplay
