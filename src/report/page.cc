#include "report/page.h"

#include <fmt/core.h>

#include "core/assertion.h"
#include "report/json_parts.h"

namespace tfreplay {

std::string ToHtml(const Page& page) {
  constexpr std::string_view kMark = "{\"data\":null}";
  const std::string json = fmt::format(
      R"({{"command":{},"source":{},"exit":{},"text":{},"next":{},"report":{},"charts":{}}})",
      Dump(page.command), Dump(page.source), page.exit_status, Dump(page.text), Dump(page.next),
      page.report, page.charts.empty() ? "{}" : page.charts);
  const size_t mark = kPageTemplate.find(kMark);
  TFREPLAY_ASSERT(mark != std::string_view::npos);
  std::string html(kPageTemplate.substr(0, mark));
  // Without "<", nothing can end the script element that holds the data.
  for (const char c : json) c == '<' ? html += "\\u003c" : html += c;
  return html.append(kPageTemplate.substr(mark + kMark.size()));
}

}  // namespace tfreplay
