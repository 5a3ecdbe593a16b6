// Builds a report's text, line by line. Everything that passes through it is made printable, since
// names and messages come from recordings.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/styled_text.h"

namespace tfreplay {

class TextWriter {
 public:
  using Row = std::vector<std::string>;

  // A line with one word that has a tone.
  struct Toned {
    std::string before;
    Tone tone;
    std::string_view word;
    std::string after;
  };

  void Line(std::string_view text = "", size_t indent = 0);
  void TonedLine(const Toned& line, size_t indent = 0);
  // "label: text", as for a note or a remedy.
  void Labelled(std::string_view label, const std::string& text, size_t indent = 0) {
    TonedLine({"", Tone::kLabel, label, ": " + text}, indent);
  }
  // Ends a list that was shortened. `rest` is what it leaves out, such as "3 more findings".
  void Omitted(const std::string& rest, size_t indent = 0) {
    Line("and " + rest + "; --verbose or --json shows all", indent);
  }
  // For a message of ours that has several lines.
  void Paragraph(std::string_view text, size_t indent);
  // `alignments` has 'l' or 'r' for each column. `tones` is empty, or has one for each row's first
  // cell.
  void Table(const std::vector<Row>& rows, std::string_view alignments, size_t indent = 0,
             const std::vector<Tone>& tones = {});
  void Append(const StyledText& text) { text_.AppendStyled(text); }

  [[nodiscard]] const std::string& text() const { return text_.plain(); }
  [[nodiscard]] const StyledText& styled() const { return text_; }

 private:
  StyledText text_;
};

}  // namespace tfreplay
