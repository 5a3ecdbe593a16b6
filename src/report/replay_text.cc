#include "report/replay_text.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "report/text_writer.h"

namespace tfreplay {
namespace {

constexpr size_t kFindingsShown = 10;
constexpr size_t kTensorsShown = 5;

std::string ElementLine(const Difference& difference, const Difference::Element& worst) {
  const std::string position = worst.index.empty() ? "" : ShapeText(worst.index);
  return fmt::format("{}{} is {}, and was {}", difference.tensor,
                     worst.label.empty() ? position : " (" + worst.label + ")", worst.replayed,
                     worst.recorded);
}

std::string ErrorLine(const Difference& difference, const Difference::Element& worst) {
  const bool is_exact = difference.rtol == 0 && difference.atol == 0;
  return fmt::format("absolute error {:.3g}, relative error {:.3g} ({})", worst.absolute_error,
                     worst.relative_error,
                     is_exact
                         ? "must be exact"
                         : fmt::format("rtol {:g}, atol {:g}", difference.rtol, difference.atol));
}

void WriteDifference(const Difference& difference, CallId first_call, TextWriter& out) {
  const std::string when =
      difference.call == first_call ? "" : fmt::format("in call {}, ", Number(difference.call));
  if (!difference.worst) {
    return out.Line(fmt::format("{}{} is {}, and was {}", when, difference.tensor,
                                difference.replayed_type, difference.recorded_type),
                    2);
  }
  out.Line(when + ElementLine(difference, *difference.worst), 2);
  if (!difference.recorded_type.starts_with("string"))
    out.Line(ErrorLine(difference, *difference.worst), 4);
  out.Line(fmt::format("{} of {} beyond tolerance, in {}", difference.elements_beyond_tolerance,
                       Count(difference.elements, "element"), difference.recorded_type),
           4);
}

void WriteFinding(const Finding& finding, Detail detail, TextWriter& out) {
  out.Line();
  if (finding.call == CallId::kNone) {
    out.Line(fmt::format("{}: {}", VerdictName(finding.verdict), finding.message));
  } else {
    out.Line(fmt::format("call {} {}: {}", Number(finding.call), VerdictName(finding.verdict),
                         finding.call_description));
    if (finding.verdict != Verdict::kDiverged) out.Paragraph(finding.message, 2);
  }
  const size_t shown = detail == Detail::kFull
                           ? finding.differences.size()
                           : std::min(kTensorsShown, finding.differences.size());
  for (size_t i = 0; i < shown; ++i) WriteDifference(finding.differences[i], finding.call, out);
  if (shown < finding.differences.size())
    out.Line("and " + Count(finding.differences.size() - shown, "more tensor"), 2);
  if (finding.affected_calls > 1)
    out.Line("this also affects " + Count(finding.affected_calls - 1, "later call"), 2);
  if (!finding.remedy.empty()) out.Line("remedy: " + finding.remedy, 2);
}

std::string Headline(const ReplayResult& result) {
  std::vector<std::string> parts;
  uint64_t judged = 0;
  for (auto entry = result.calls_by_verdict.rbegin(); entry != result.calls_by_verdict.rend();
       ++entry) {
    parts.push_back(fmt::format("{} {}", entry->second, VerdictName(entry->first)));
    judged += entry->second;
  }
  if (judged < result.total_calls)
    parts.push_back(fmt::format("{} not reached", result.total_calls - judged));
  const std::string breakdown =
      result.verdict == Verdict::kIdentical || parts.empty() ? "" : " (" + Join(parts, ", ") + ")";
  const std::string version =
      result.tensorflow_version.empty() ? "" : " on TensorFlow " + result.tensorflow_version;
  return fmt::format("{}: {}{}{}", VerdictName(result.verdict), Count(result.total_calls, "call"),
                     breakdown, version);
}

// What the verdict does not speak for.
void WriteUnchecked(const ReplayResult& result, TextWriter& out) {
  static const std::map<OutsideKind, std::string_view> kNouns = {
      {OutsideKind::kPython, "Python result"},
      {OutsideKind::kIterator, "dataset element"},
      {OutsideKind::kQueue, "queue op"},
      {OutsideKind::kReading, "clock or entropy reading"}};
  std::vector<std::string> parts;
  for (const auto& [kind, count] : result.substituted) {
    if (kNouns.contains(kind)) parts.push_back(Count(count, kNouns.at(kind)));
  }
  if (!parts.empty()) out.Line("taken from the recording, not computed: " + Join(parts, ", "), 2);
  if (result.uncompared_variables > 0)
    out.Line(fmt::format("not compared after their last update: {} of the variables and tables",
                         result.uncompared_variables),
             2);
  if (result.stateless_ops > 0)
    out.Line("not recorded: " + Count(result.stateless_ops, "stateless eager op") +
                 " (record --all-ops keeps them)",
             2);
}

void WriteTotals(const ReplayResult& result, TextWriter& out) {
  std::string tensors =
      fmt::format("{} compared, {} identical", Count(result.compared_tensors, "tensor"),
                  result.identical_tensors);
  if (result.close_tensors > 0) tensors += fmt::format(", {} close", result.close_tensors);
  out.Line(tensors, 2);
  if (result.compared_variables > 0)
    out.Line(fmt::format("{} of variables compared, {} identical",
                         Count(result.compared_variables, "value"), result.identical_variables),
             2);
  WriteUnchecked(result, out);
  if (result.verdict == Verdict::kClose && result.least_close && result.least_close->worst) {
    const Difference& difference = *result.least_close;
    out.Line(fmt::format("least close: in call {}, {}", Number(difference.call),
                         ElementLine(difference, *difference.worst)),
             2);
    out.Line(ErrorLine(difference, *difference.worst), 4);
  }
  if (result.recorded_ns > 0) {
    out.Line(fmt::format("{} inside TensorFlow; {} when recorded", DurationText(result.replayed_ns),
                         DurationText(result.recorded_ns)),
             2);
  }
}

void WriteSetups(const ReplayResult& result, TextWriter& out) {
  if (result.setup_differences.empty()) {
    if (result.verdict < Verdict::kDiverged) return;
    out.Line();
    return out.Line("The two setups are the same, as far as the source says.");
  }
  std::vector<TextWriter::Row> rows = {{"setup", "recorded", "replayed"}};
  for (const auto& [name, recorded, replayed] : result.setup_differences)
    rows.push_back({"  " + name, recorded, replayed});
  out.Line();
  out.Table(rows, "lll");
}

}  // namespace

std::string ReplayText(const ReplayResult& result, Detail detail) {
  TextWriter out;
  out.Line(Headline(result));
  WriteTotals(result, out);
  const size_t shown = detail == Detail::kFull ? result.findings.size()
                                               : std::min(kFindingsShown, result.findings.size());
  for (size_t i = 0; i < shown; ++i) WriteFinding(result.findings[i], detail, out);
  if (shown < result.findings.size()) {
    out.Line();
    out.Line("and " + Count(result.findings.size() - shown, "more finding") +
             "; --verbose or --json shows all");
  }
  if (!result.incompatibilities.empty()) {
    out.Line();
    out.Line("incompatibilities");
    for (const std::string& text : result.incompatibilities) out.Line(text, 2);
  }
  WriteSetups(result, out);
  for (const std::string& note : result.notes) out.Line("note: " + note);
  if (!result.refused_folders.empty()) {
    std::string flags;
    for (const auto& folder : result.refused_folders)
      flags += " --allow-read " + ShellQuoted(folder.native());
    out.Line();
    out.Line("If you trust the source with these folders, add:" + flags);
  }
  return out.text();
}

}  // namespace tfreplay
