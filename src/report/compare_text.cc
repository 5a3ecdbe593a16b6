#include <fmt/core.h>

#include <map>

#include "base/text.h"
#include "report/compare_report.h"

namespace tfreplay {
namespace {

constexpr size_t kChangesShown = 12;

// Each row has the largest error since the row before.
void WriteDrift(const CompareResult& result, TextWriter& out) {
  std::map<CallId, double> control;
  for (const auto& [call, error] : result.control) control[call] = error;
  std::vector<TextWriter::Row> rows = {{"up to call", "this setup", "control"}};
  std::pair<double, double> largest;
  const size_t count = result.drift.size();
  for (size_t i = 0; i < count; ++i) {
    const auto& [call, error] = result.drift[i];
    largest = {std::max(largest.first, error), std::max(largest.second, control[call])};
    if ((i + 1) * kChangesShown / count == i * kChangesShown / count) continue;
    rows.push_back({std::to_string(Number(call)), fmt::format("{:.2g}", largest.first),
                    fmt::format("{:.2g}", largest.second)});
    largest = {};
  }
  out.Line();
  out.Line("largest error in outputs and variables, relative to each one's largest value");
  out.Table(rows, "rrr", 2);
  out.Line("The control is the base, with its variables moved by one ULP at the start.");
  out.Line("Drift that grows no faster than the control's is only amplified rounding error.");
}

template <typename Item, typename Write>
void WriteSection(const std::string& title, const std::vector<Item>& items, Detail detail,
                  TextWriter& out, const Write& write) {
  if (items.empty()) return;
  out.Line();
  out.Line(title);
  const size_t shown = CountShown(items.size(), kChangesShown, detail);
  for (size_t i = 0; i < shown; ++i) write(items[i]);
  if (shown < items.size()) out.Omitted(fmt::format("{} more", items.size() - shown), 2);
}

}  // namespace

std::string ChangeLine(const GraphChange& change, const Wording& wording) {
  if (change.what == "node") {
    return fmt::format("{} ({}) is only in the {} file", change.node, change.first + change.second,
                       change.first.empty() ? wording.own_column : wording.reference_column);
  }
  const auto shown = [](const std::string& text) {
    return text.empty() ? "none" : Abridged(text, 100);
  };
  return fmt::format("{}, {}: {} ({}), {} ({})", change.node, change.what, wording.reference_column,
                     shown(change.first), wording.own_column, shown(change.second));
}

StyledText CompareText(const CompareResult& result, Detail detail) {
  TextWriter out;
  const ReplayWriter writer(result.replay, kBaseWording, detail, out);
  writer.Headline(result.base_version == result.replay.tensorflow_version
                      ? ""
                      : ", against " + result.base_version);
  if (result.is_repeatability_test)
    out.Line("the two setups are equal, so this is a test of repeatability", 2);
  writer.Totals();
  writer.Findings();
  if (const auto& repeats = result.agrees_with_itself; repeats && repeats->own && repeats->base) {
    out.Line();
    out.Line("Run again, each side agrees with itself.");
  }
  writer.Impact();
  if (result.is_free_running) WriteDrift(result, out);
  writer.Setups();
  writer.Notes();
  return out.styled();
}

StyledText DiffText(const DiffResult& result, Detail detail) {
  TextWriter out;
  const ReplayWriter writer(result.replay, kFirstFileWording, detail, out);
  writer.Headline("");
  writer.Totals();
  if (result.only_in_first + result.only_in_second > 0) {
    out.Line(
        fmt::format("{} paired; {} only in the first file, {} only in the second",
                    Count(result.paired_calls, "run"), result.only_in_first, result.only_in_second),
        2);
  }
  writer.Setups();
  WriteSection("what sets the two runs apart", result.causes, detail, out,
               [&](const std::string& cause) { out.Line(cause, 2); });
  WriteSection(
      "the graphs differ", result.graph_changes, detail, out,
      [&](const GraphChange& change) { out.Line(ChangeLine(change, kFirstFileWording), 2); });
  WriteSection("the feeds differ", result.feed_differences, detail, out,
               [&](const Difference& feed) {
                 WriteDifference(feed, CallId::kNone, kFirstFileWording, out);
               });
  writer.Findings();
  writer.Impact();
  writer.Notes();
  return out.styled();
}

}  // namespace tfreplay
