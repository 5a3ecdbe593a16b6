#include "report/replay_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "report/coverage_report.h"
#include "report/impact_text.h"

namespace tfreplay {
namespace {

constexpr size_t kFindingsShown = 10;
constexpr size_t kTensorsShown = 5;

// A count of ULPs describes rounding. Where a value is near zero or changes its sign, the count is
// huge however small the error is.
std::string UlpsClause(const Difference& difference, const Difference::Element& worst) {
  const bool is_wide = difference.recorded_type.starts_with("float32") ||
                       difference.recorded_type.starts_with("float64");
  const uint64_t ulps = difference.largest_ulps.value_or(0);
  if (ulps == 0 || ulps > (is_wide ? 1000 : 16) || !std::isfinite(worst.absolute_error)) return "";
  return "; up to " + Count(ulps, "ULP");
}

std::string LimitOf(const Difference& difference) {
  if (const auto& allowed = difference.allowed_error) {
    return difference.update
               ? fmt::format("its update of {:.3g} allows {:.2g}", *difference.update, *allowed)
               : fmt::format("its scale allows {:.2g}", *allowed);
  }
  if (difference.rtol == 0 && difference.atol == 0) return "must be exact";
  return fmt::format("rtol {:g}, atol {:g}", difference.rtol, difference.atol);
}

std::string ErrorLine(const Difference& difference, const Difference::Element& worst) {
  return fmt::format("absolute error {:.3g}, relative error {:.3g} ({}){}", worst.absolute_error,
                     worst.relative_error, LimitOf(difference), UlpsClause(difference, worst));
}

// A dataset's function is no call, so the counts of the calls cannot show that it failed.
std::string FailureBesideCalls(const ReplayResult& result) {
  if (result.verdict < Verdict::kDiverged || result.calls_by_verdict.contains(result.verdict))
    return "";
  const auto worst = std::ranges::find(result.findings, result.verdict, &Finding::verdict);
  return worst != result.findings.end() && !worst->call_description.empty()
             ? worst->call_description + "; "
             : "";
}

}  // namespace

std::string GpuClause(const ReplayResult& result) {
  if (!result.gpu_change) return "";
  const auto text = [](int gpus) { return gpus == 0 ? "the CPU alone" : Count(gpus, "GPU"); };
  return fmt::format(", on {} (recorded on {})", text(result.gpu_change->replayed),
                     text(result.gpu_change->recorded));
}

std::string DifferenceLine(const Difference& difference, const Wording& wording) {
  const auto& worst = difference.worst;
  std::string position;
  if (worst && !worst->index.empty()) position = ShapeText(worst->index);
  if (worst && !worst->label.empty()) position = " (" + worst->label + ")";
  return fmt::format("{}{} is {}, and {}{}{}", difference.tensor, position,
                     worst ? worst->replayed : difference.replayed_type, wording.before_value,
                     worst ? worst->recorded : difference.recorded_type, wording.after_value);
}

void WriteDifference(const Difference& difference, CallId said_call, const Wording& wording,
                     TextWriter& out) {
  const std::string when =
      difference.call == said_call ? "" : fmt::format("in call {}, ", Number(difference.call));
  out.Line(when + DifferenceLine(difference, wording), 2);
  if (!difference.worst) return;
  if (!difference.recorded_type.starts_with("string"))
    out.Line(ErrorLine(difference, *difference.worst), 4);
  out.Line(fmt::format("{} of {} beyond tolerance, in {}", difference.elements_beyond_tolerance,
                       Count(difference.elements, "element"), difference.recorded_type),
           4);
  if (difference.ruling) out.Paragraph(difference.ruling->reason, 4);
}

void ReplayWriter::WriteFinding(const Finding& finding) const {
  out_.Line();
  const bool has_call = finding.call != CallId::kNone;
  out_.TonedLine({has_call ? fmt::format("call {} ", Number(finding.call)) : "",
                  ToneOf(finding.verdict), VerdictName(finding.verdict),
                  (finding.accepted ? ", but accepted: " : ": ") +
                      (has_call ? finding.call_description : finding.message) +
                      (finding.step > 0 ? fmt::format(", in step {}", finding.step) : "")});
  if (has_call && finding.verdict != Verdict::kDiverged) out_.Paragraph(finding.message, 2);
  const size_t shown = CountShown(finding.differences.size(), kTensorsShown, detail_);
  for (size_t i = 0; i < shown; ++i)
    WriteDifference(finding.differences[i], finding.call, wording_, out_);
  if (shown < finding.differences.size())
    out_.Line("and " + Count(finding.differences.size() - shown, "more tensor"), 2);
  if (finding.affected_calls > 1)
    out_.Line("this also affects " + Count(finding.affected_calls - 1, "later call"), 2);
  if (!finding.remedy.empty()) out_.Labelled("remedy", finding.remedy, 2);
}

void ReplayWriter::Headline(std::string_view ending) const {
  std::vector<std::string> parts;
  uint64_t judged = 0;
  for (auto entry = result_.calls_by_verdict.rbegin(); entry != result_.calls_by_verdict.rend();
       ++entry) {
    parts.push_back(fmt::format("{} {}", entry->second, VerdictName(entry->first)));
    judged += entry->second;
  }
  if (judged < result_.total_calls)
    parts.push_back(fmt::format("{} not reached", result_.total_calls - judged));
  const bool is_plain = result_.verdict == Verdict::kIdentical && result_.findings.empty() &&
                        judged == result_.total_calls;
  const std::string breakdown = is_plain || parts.empty() ? "" : " (" + Join(parts, ", ") + ")";
  const std::string version =
      result_.tensorflow_version.empty() ? "" : " on TensorFlow " + result_.tensorflow_version;
  out_.TonedLine({"", ToneOf(result_.verdict), VerdictName(result_.verdict),
                  fmt::format(": {}{}{}{}{}{}", FailureBesideCalls(result_),
                              Count(result_.total_calls, "call"), breakdown, version,
                              GpuClause(result_), ending)});
}

void ReplayWriter::NotComputed() const {
  static const std::map<OutsideKind, std::string_view> kNouns = {
      {OutsideKind::kPython, "Python result"},
      {OutsideKind::kIterator, "dataset element"},
      {OutsideKind::kQueue, "queue op"},
      {OutsideKind::kCollective, "collective result"},
      {OutsideKind::kService, "tf.data service id"},
      {OutsideKind::kReading, "clock or entropy reading"}};
  std::vector<std::string> parts;
  for (const auto& [kind, count] : result_.substituted) {
    if (kNouns.contains(kind)) parts.push_back(Count(count, kNouns.at(kind)));
  }
  if (!parts.empty()) out_.Line("taken from the recording, not computed: " + Join(parts, ", "), 2);
  if (result_.rerun_collectives > 0)
    out_.Line(
        Count(result_.rerun_collectives, "collective") + " run again, from what the workers sent",
        2);
  WriteCoverage(result_.coverage, result_.findings, out_);
}

void ReplayWriter::Rounding() const {
  constexpr size_t kRoundedShown = 3;
  if (result_.rounded_values == 0) return;
  out_.Line(Count(result_.rounded_values, "value") + " beyond tolerance, and shown to be rounding",
            2);
  for (size_t shown = 0; const Difference& difference : result_.rounding) {
    if (shown++ == kRoundedShown && detail_ == Detail::kBrief) break;
    out_.Line(fmt::format("in call {}, {}", Number(difference.call),
                          DifferenceLine(difference, wording_)),
              4);
    if (difference.ruling) out_.Paragraph(difference.ruling->reason, 6);
  }
}

void ReplayWriter::Totals() const {
  std::string tensors =
      fmt::format("{} compared, {} identical", Count(result_.compared_tensors, "tensor"),
                  result_.identical_tensors);
  if (result_.close_tensors > 0) tensors += fmt::format(", {} close", result_.close_tensors);
  out_.Line(tensors, 2);
  if (result_.compared_variables > 0)
    out_.Line(fmt::format("{} of variables compared, {} identical",
                          Count(result_.compared_variables, "value"), result_.identical_variables),
              2);
  NotComputed();
  if (result_.verdict == Verdict::kClose && result_.least_close && result_.least_close->worst) {
    const Difference& difference = *result_.least_close;
    out_.Line(fmt::format("least close: in call {}, {}", Number(difference.call),
                          DifferenceLine(difference, wording_)),
              2);
    out_.Line(ErrorLine(difference, *difference.worst), 4);
  }
  Rounding();
  if (result_.recorded_ns > 0) {
    out_.Line(fmt::format("{} inside TensorFlow; {} when recorded",
                          DurationText(result_.replayed_ns), DurationText(result_.recorded_ns)),
              2);
  }
}

void ReplayWriter::Findings() const {
  const size_t shown = CountShown(result_.findings.size(), kFindingsShown, detail_);
  for (size_t i = 0; i < shown; ++i) WriteFinding(result_.findings[i]);
  if (shown < result_.findings.size()) {
    out_.Line();
    out_.Omitted(Count(result_.findings.size() - shown, "more finding"));
  }
  WriteList("incompatibilities", result_.incompatibilities);
  WriteList("the end of TensorFlow's log", result_.tensorflow_log);
}

void ReplayWriter::Impact() const { WriteImpact(result_.impact, wording_, detail_, out_); }

void ReplayWriter::WriteList(std::string_view title, const std::vector<std::string>& lines) const {
  if (lines.empty()) return;
  out_.Line();
  out_.Line(title);
  for (const std::string& line : lines) out_.Line(line, 2);
}

void ReplayWriter::Setups() const {
  if (result_.setup_differences.empty()) {
    if (result_.verdict < Verdict::kDiverged) return;
    out_.Line();
    return out_.Line("The two setups are the same, as far as the source says.");
  }
  std::vector<TextWriter::Row> rows = {{"setup", wording_.reference_column, wording_.own_column}};
  for (const auto& [name, recorded, replayed] : result_.setup_differences)
    rows.push_back({"  " + name, recorded, replayed});
  out_.Line();
  out_.Table(rows, "lll");
}

void ReplayWriter::Notes() const {
  for (const std::string& note : result_.notes) out_.Labelled("note", note);
  if (result_.refused_folders.empty()) {
    if (result_.verdict == Verdict::kUnverifiable) WriteHowToAccept(result_.coverage, out_);
    return;
  }
  std::string flags;
  for (const auto& folder : result_.refused_folders)
    flags += " --allow-read " + ShellQuoted(folder.native());
  out_.Line();
  out_.Line("If you trust the source with these folders, add:" + flags);
}

StyledText ReplayText(const ReplayResult& result, Detail detail) {
  TextWriter out;
  const ReplayWriter writer(result, kRecordingWording, detail, out);
  writer.Headline("");
  writer.Totals();
  writer.Findings();
  writer.Impact();
  writer.Setups();
  writer.Notes();
  return out.styled();
}

}  // namespace tfreplay
