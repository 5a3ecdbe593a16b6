#include "report/coverage_report.h"

#include <fmt/core.h>

#include "base/text.h"

namespace tfreplay {
namespace {

Json UncheckedJson(const Unchecked& entry) {
  return {{"kind", FindingCodeName(entry.kind)},
          {"count", entry.count},
          {"accepted", entry.accepted},
          {"message", entry.message},
          {"remedy", entry.remedy}};
}

}  // namespace

Json CoverageJson(const Coverage& coverage) {
  const DatasetSample& sample = coverage.datasets;
  return {{"unchecked", ListOf(coverage.unchecked, UncheckedJson)},
          {"datasets",
           {{"functions", sample.functions},
            {"invocations", sample.invocations},
            {"checked_invocations", sample.checked_invocations}}}};
}

void WriteCoverage(const Coverage& coverage, const std::vector<Finding>& shown, TextWriter& out) {
  if (const DatasetSample& sample = coverage.datasets; sample.functions > 0)
    out.Line(fmt::format("{} checked on {} of {}", Count(sample.functions, "dataset function"),
                         sample.checked_invocations, Count(sample.invocations, "invocation")),
             2);
  for (const Unchecked& entry : coverage.unchecked) {
    out.TonedLine({"", Tone::kUndecided, "not checked",
                   fmt::format("{}: {} ({})", entry.accepted ? ", but accepted" : "",
                               FindingCodeName(entry.kind), entry.count)},
                  2);
    if (std::ranges::count(shown, entry.kind, &Finding::code) > 0) continue;
    out.Paragraph(entry.message, 4);
    out.Labelled("remedy", entry.remedy, 4);
  }
}

void WriteHowToAccept(const Coverage& coverage, TextWriter& out) {
  std::string flags;
  for (const Unchecked& entry : coverage.unchecked) {
    if (!entry.accepted) flags += fmt::format(" --accept {}", FindingCodeName(entry.kind));
  }
  if (flags.empty()) return;
  out.Line();
  out.Line("If you can do without those checks, add:" + flags);
}

}  // namespace tfreplay
