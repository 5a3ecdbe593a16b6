#include "report/run_report.h"

#include "report/text_writer.h"
#include "tensor/elements.h"

namespace tfreplay {

std::string RunText(const RunReport& report) {
  constexpr int64_t kElementsShown = 12;
  std::vector<TextWriter::Row> rows;
  rows.reserve(report.outputs.size());
  for (const RunReport::Output& output : report.outputs) {
    const std::string where = output.file.empty() ? "" : "  -> " + output.file;
    rows.push_back(
        {output.key, TypeText(output.value), Preview(output.value, kElementsShown) + where});
  }
  TextWriter out;
  out.Table(rows, "lll");
  return out.text();
}

}  // namespace tfreplay
