#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tfreplay {

// Builds text for a terminal. Everything that passes through it is made printable, since names and
// messages come from recordings.
class TextWriter {
 public:
  using Row = std::vector<std::string>;

  void Line(std::string_view text = "", size_t indent = 0);
  // For a message of ours that has several lines.
  void Paragraph(std::string_view text, size_t indent);
  // `alignments` has 'l' or 'r' for each column.
  void Table(const std::vector<Row>& rows, std::string_view alignments, size_t indent = 0);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace tfreplay
