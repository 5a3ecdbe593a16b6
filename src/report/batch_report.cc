#include "report/batch_report.h"

#include <fmt/core.h>

#include "base/text.h"
#include "replay/coverage.h"
#include "replay/findings.h"
#include "report/charts.h"
#include "report/coverage_report.h"
#include "report/replay_json.h"

namespace tfreplay {
namespace {

// A source that was not replayed is unchecked as a whole. No flag accepts that.
Coverage CoverageOf(const BatchItem& item) {
  if (item.result) return item.result->coverage;
  Coverage coverage;
  AddUnchecked(coverage, item.error.empty()
                             ? Unchecked{FindingCode::kCallNotRun, 1, false,
                                         "--fail-fast stopped before it", "leave --fail-fast out"}
                             : Unchecked{FindingCode::kUnreadableSource, 1, false, item.error});
  return coverage;
}

Json ItemJson(const BatchItem& item) {
  Json json = {{"source", item.source.native()}, {"verdict", VerdictName(item.verdict())},
               {"outcome", StateName(item)},     {"error", OrNull(item.error)},
               {"seconds", item.seconds},        {"coverage", CoverageJson(CoverageOf(item))}};
  json["settings_file"] = item.rules ? Json(item.rules->file.native()) : Json();
  if (item.result) json.update(ReplayJson(*item.result));
  return json;
}

ReplayResult SumOf(const Batch& batch) {
  ReplayResult sum;
  for (const BatchItem& item : batch) {
    Coverage coverage = CoverageOf(item);
    for (Unchecked& entry : coverage.unchecked)
      entry.message = item.source.native() + ": " + entry.message;
    AddCoverage(sum.coverage, coverage);
    if (!item.result) continue;
    if (!sum.gpu_change) sum.gpu_change = item.result->gpu_change;
    sum.tensorflow_version = item.result->tensorflow_version;
    for (const auto& [kind, count] : item.result->substituted) sum.substituted[kind] += count;
    for (const auto& [verdict, count] : item.result->calls_by_verdict)
      sum.calls_by_verdict[verdict] += count;
    for (const auto count : {&ReplayResult::total_calls, &ReplayResult::compared_tensors,
                             &ReplayResult::identical_tensors, &ReplayResult::close_tensors,
                             &ReplayResult::rerun_collectives})
      sum.*count += *item.result.*count;
  }
  return sum;
}

// " (not checked: gap, race)", or nothing.
std::string CaveatsOf(const BatchItem& item) {
  if (!item.result || item.result->coverage.unchecked.empty()) return "";
  std::vector<std::string> kinds;
  for (const Unchecked& entry : item.result->coverage.unchecked)
    kinds.emplace_back(FindingCodeName(entry.kind));
  return " (not checked: " + Join(kinds, ", ") + ")";
}

Tone ToneOfItem(const BatchItem& item) {
  return item.error.empty() ? ToneOf(item.verdict()) : Tone::kBad;
}

Json FirstFailureOf(const BatchItem& item) {
  if (item.verdict() <= Verdict::kClose) return nullptr;
  const ReplayResult unread{.findings = {MakeFinding(FindingCode::kUnreadableSource,
                                                     ItemText(item, Detail::kBrief).plain())}};
  Json json = ReplayJson(item.result ? *item.result : unread)["first_failure"];
  json["source"] = item.source.native();
  return json;
}

}  // namespace

const BatchItem& WorstOf(const Batch& batch) {
  return *std::ranges::max_element(batch, {}, &BatchItem::verdict);
}

std::string StateName(const BatchItem& item) {
  if (item.result) return std::string(VerdictName(item.result->verdict));
  return item.error.empty() ? "not-reached" : "unreadable";
}

StyledText ItemText(const BatchItem& item, Detail detail) {
  if (item.result) return ReplayText(*item.result, detail);
  return StyledText()
      .Append(StateName(item), ToneOfItem(item))
      .Append(": " +
              (item.error.empty() ? "--fail-fast stopped before it" : PrintableLines(item.error)) +
              "\n");
}

StyledText BatchText(const Batch& batch, Detail detail) {
  std::map<std::string, size_t> counts;
  std::vector<TextWriter::Row> rows;
  std::vector<Tone> tones;
  for (const BatchItem& item : batch) {
    ++counts[StateName(item)];
    tones.push_back(ToneOfItem(item));
    rows.push_back({StateName(item), item.result ? Count(item.result->total_calls, "call") : "",
                    item.source.native() + CaveatsOf(item)});
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} {}", count, name));
  const ReplayResult sum = SumOf(batch);
  const std::string& version = sum.tensorflow_version;
  TextWriter out;
  const Verdict worst = WorstOf(batch).verdict();
  out.TonedLine({"", ToneOf(worst), VerdictName(worst),
                 fmt::format(": {} ({}){}{}", Count(batch.size(), "source"), Join(parts, ", "),
                             version.empty() ? "" : " on TensorFlow " + version, GpuClause(sum))});
  out.Table(rows, "lrl", 2, tones);
  ReplayWriter(sum, kRecordingWording, detail, out).NotComputed();
  // Only the notes of sources that passed are needed here. The others are shown whole below.
  std::set<std::string> notes;
  for (const BatchItem& item : batch) {
    if (!item.result || item.verdict() > Verdict::kClose || detail == Detail::kFull) continue;
    for (const std::string& note : item.result->notes) {
      if (notes.insert(note).second) out.Labelled("note", item.source.native() + ": " + note);
    }
  }
  for (const BatchItem& item : batch) {
    const bool was_reached = item.result || !item.error.empty();
    if (!was_reached || (item.verdict() <= Verdict::kClose && detail != Detail::kFull)) continue;
    out.Line();
    out.Line("== " + item.source.native());
    out.Append(ItemText(item, detail));
  }
  return out.styled();
}

std::string ToJson(const Batch& batch) {
  const Json sum = ReplayJson(SumOf(batch));
  return Document({{"verdict", VerdictName(WorstOf(batch).verdict())},
                   {"tensorflow", sum["tensorflow"]},
                   {"calls", sum["calls"]},
                   {"tensors", sum["tensors"]},
                   {"substituted", sum["substituted"]},
                   {"rerun_collectives", sum["rerun_collectives"]},
                   {"gpu_change", sum["gpu_change"]},
                   {"coverage", sum["coverage"]},
                   {"first_failure", FirstFailureOf(WorstOf(batch))},
                   {"sources", ListOf(batch, ItemJson)}});
}

std::string ChartsOf(const Batch& batch) {
  std::vector<std::string> parts;
  parts.reserve(batch.size());
  for (const BatchItem& item : batch)
    parts.push_back(fmt::format(R"({{"text":{},"charts":{}}})",
                                Dump(ItemText(item, Detail::kBrief).plain()),
                                item.result ? ChartsOf(*item.result) : "{}"));
  return R"({"sources":[)" + Join(parts, ",") + "]}";
}

}  // namespace tfreplay
