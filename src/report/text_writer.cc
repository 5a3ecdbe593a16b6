#include "report/text_writer.h"

#include <algorithm>

#include "base/text.h"
#include "core/assertion.h"

namespace tfreplay {

void TextWriter::Line(std::string_view text, size_t indent) {
  text_.Append(std::string(text.empty() ? 0 : indent, ' ') + Printable(text) + '\n');
}

void TextWriter::TonedLine(const Toned& line, size_t indent) {
  text_.Append(std::string(indent, ' ') + Printable(line.before))
      .Append(Printable(line.word), line.tone)
      .Append(Printable(line.after) + '\n');
}

void TextWriter::Paragraph(std::string_view text, size_t indent) {
  for (const std::string& line : Split(PrintableLines(text), '\n')) Line(line, indent);
}

void TextWriter::Table(const std::vector<Row>& rows, std::string_view alignments, size_t indent,
                       const std::vector<Tone>& tones) {
  std::vector<size_t> widths(alignments.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (size_t place = 0; place < rows.size(); ++place) {
    const Row& row = rows[place];
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += (alignments[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    if (tones.empty()) {
      Line(line, indent);
    } else {
      TFREPLAY_ASSERT(tones.size() == rows.size() && line.starts_with(row.front()));
      TonedLine({"", tones[place], row.front(), line.substr(row.front().size())}, indent);
    }
  }
}

}  // namespace tfreplay
