#include "report/text_writer.h"

#include <algorithm>

#include "base/text.h"

namespace tfreplay {

void TextWriter::Line(std::string_view text, size_t indent) {
  text_.append(text.empty() ? 0 : indent, ' ').append(Printable(text)) += '\n';
}

void TextWriter::Paragraph(std::string_view text, size_t indent) {
  for (const std::string& line : Split(text, '\n')) Line(line, indent);
}

void TextWriter::Table(const std::vector<Row>& rows, std::string_view alignments, size_t indent) {
  std::vector<size_t> widths(alignments.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += (alignments[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    Line(line.substr(0, line.find_last_not_of(' ') + 1), indent);
  }
}

}  // namespace tfreplay
