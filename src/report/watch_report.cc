#include "report/watch_report.h"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <span>
#include "base/text.h"
#include "report/coverage_report.h"
#include "report/json_parts.h"
#include "report/text_writer.h"
#include "report/watched_tensor.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

std::string NumberText(double value) {
  return std::isnan(value) ? "" : fmt::format("{:.5g}", value);
}
std::string CountText(int64_t count) { return count > 0 ? std::to_string(count) : ""; }

void WriteRows(const WatchTally& tally, Detail detail, TextWriter& out) {
  constexpr size_t kMostRows = 40;
  // Where not all can be shown, those with a NaN or an infinity come first.
  std::vector<const WatchTally::Row*> shown;
  for (const WatchTally::Row& row : tally.rows()) shown.push_back(&row);
  if (detail == Detail::kBrief && shown.size() > kMostRows) {
    std::stable_partition(shown.begin(), shown.end(),
                          [](const auto* row) { return row->summary.has_nan_or_infinity(); });
    shown.resize(kMostRows);
  }
  if (shown.empty()) return;
  std::vector<TextWriter::Row> rows = {
      {"values", "min", "max", "mean", "NaN", "inf", "zero", "type", "tensor"}};
  for (const WatchTally::Row* row : shown) {
    const TensorSummary& s = row->summary;
    rows.push_back({std::to_string(row->values), NumberText(s.min), NumberText(s.max),
                    NumberText(s.mean), CountText(s.nans), CountText(s.infinities()),
                    CountText(s.zeros), TypeText(row->type),
                    TensorNameOf(row->key) + " (" + row->op + ")"});
  }
  out.Line();
  out.Table(rows, "rrrrrrrll");
  if (shown.size() < tally.rows().size())
    out.Line(fmt::format("and {} more; choose with --node, or see all with --verbose or --json",
                         tally.rows().size() - shown.size()));
}

void WriteStandIns(const std::vector<StandIn>& stand_ins, Detail detail, TextWriter& out) {
  const size_t shown = CountShown(stand_ins.size(), 10, detail);
  if (shown > 0) out.Line();
  for (const auto& [node, kernel] : std::span(stand_ins).first(shown))
    out.Line(fmt::format("{} ({}) was fused away or removed; {} ({}) was watched instead",
                         node.name, node.op, kernel.name, kernel.op));
  if (shown < stand_ins.size()) out.Line(fmt::format("and {} more", stand_ins.size() - shown));
}

Json RowJson(const WatchTally::Row& row) {
  const TensorSummary& s = row.summary;
  // A `min`, `max` or `mean` that is NaN is written as null.
  return {{"node", row.key.node},
          {"slot", row.key.slot},
          {"op", row.op},
          {"dtype", DTypeName(row.type.dtype())},
          {"shape", row.type.shape()},
          {"values", row.values},
          {"min", s.min},
          {"max", s.max},
          {"mean", s.mean},
          {"nan", s.nans},
          {"positive_inf", s.positive_infinities},
          {"negative_inf", s.negative_infinities},
          {"zero", s.zeros}};
}

Json StandInJson(const StandIn& entry) {
  return {{"node", entry.node.name},
          {"op", entry.node.op},
          {"stand_in", entry.kernel.name},
          {"stand_in_op", entry.kernel.op}};
}

Json ModelOutputJson(const std::pair<std::string, Tensor>& output) {
  return {{"tensor", output.first}, {"values", FewValuesJson(output.second)}};
}

}  // namespace

StyledText WatchText(const WatchResult& result, const WatchTally& tally, Detail detail) {
  TextWriter out;
  out.Line(fmt::format("watched {} in {}", Count(result.tensors, "tensor"),
                       Count(result.calls, "call")));
  if (const auto& bad = tally.first_bad())
    out.TonedLine(
        {"", Tone::kBad, "first NaN or infinity",
         fmt::format(": call {}, {}", Number(bad->first), WatchedTensorText(bad->second))},
        2);
  if (result.failed_calls > 0)
    out.Line(fmt::format("{} failed; the first was {}", Count(result.failed_calls, "call"),
                         result.first_failure),
             2);
  if (result.overrides > 0)
    out.Line("the server overrode " + Count(result.overrides, "tensor") +
                 ", which explains any change in the results",
             2);
  if (result.gpu_kernels > 0)
    out.Line(fmt::format("not watched: {} on a GPU; add --set gpus=0",
                         Count(result.gpu_kernels, "node")),
             2);
  const bool is_as_recorded = result.replay && result.replay->verdict <= Verdict::kClose;
  if (is_as_recorded)
    out.Line(fmt::format("the calls' results are {}", result.replay->verdict == Verdict::kClose
                                                          ? "close to the recorded ones"
                                                          : "identical to the recorded ones"),
             2);
  if (is_as_recorded) WriteCoverage(result.replay->coverage, {}, out);
  WriteRows(tally, detail, out);
  WriteStandIns(result.stand_ins, detail, out);
  if (!result.model_outputs.empty()) out.Line();
  for (const auto& [name, value] : result.model_outputs)
    out.Line(fmt::format("output {}  {}  {}", name, TypeText(value), Preview(value, 12)));
  if (result.replay && !is_as_recorded) {
    out.Line();
    out.Append(ReplayText(*result.replay, detail));
  }
  return out.styled();
}

std::string ToJson(const WatchResult& result, const WatchTally& tally) {
  const auto& bad = tally.first_bad();
  return Document(
      {{"tensors", result.tensors},
       {"calls", result.calls},
       {"failed_calls", result.failed_calls},
       {"verdict", result.replay ? Json(VerdictName(result.replay->verdict)) : Json()},
       {"coverage", result.replay ? CoverageJson(result.replay->coverage) : Json()},
       {"overrides", result.overrides},
       {"gpu_nodes", result.gpu_kernels},
       {"disk_bytes", result.disk_bytes},
       {"errors", result.problems},
       {"first_nan_or_inf",
        bad ? Json::parse(WatchedTensorJson("call", Number(bad->first), bad->second)) : Json()},
       {"stand_ins", ListOf(result.stand_ins, StandInJson)},
       {"outputs", ListOf(result.model_outputs, ModelOutputJson)},
       {"nodes", ListOf(tally.rows(), RowJson)}});
}

}  // namespace tfreplay
