#include "report/impact_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace tfreplay {
namespace {

constexpr size_t kScoresShown = 3;
constexpr size_t kChangedRowsShown = 5;

std::string ClassText(int64_t index, double margin) {
  return index == ChangedRow::kNoClass ? "NaN" : fmt::format("{} by {:.3g}", index, margin);
}

void WriteScores(const ScoreChanges& scores, const Wording& wording, Detail detail,
                 TextWriter& out) {
  out.Line(fmt::format("{}: the top class changed in {} of {}{}", scores.tensor,
                       scores.top_class_changed, Count(scores.rows, "row"),
                       scores.classes > 5
                           ? fmt::format(", and the top five in {}", scores.top_five_changed)
                           : ""),
           2);
  if (scores.examples.empty()) return;
  std::vector<TextWriter::Row> rows = {{"call", "row", "change",
                                        fmt::format("{}: class, margin", wording.reference_column),
                                        fmt::format("{}: class, margin", wording.own_column)}};
  for (const ChangedRow& row : scores.examples) {
    if (detail == Detail::kBrief && rows.size() > kChangedRowsShown) break;
    rows.push_back({std::to_string(Number(row.call)), ShapeText(row.index),
                    row.is_top_class ? "top class" : "top five",
                    ClassText(row.recorded_class, row.recorded_margin),
                    ClassText(row.replayed_class, row.replayed_margin)});
  }
  out.Table(rows, "rllll", 4);
}

bool SidesDiffer(const TrainingCurve::Point& point) {
  return point.recorded != point.replayed &&
         !(std::isnan(point.recorded) && std::isnan(point.replayed));
}

void WriteLoss(const TrainingCurve& loss, const Wording& wording, TextWriter& out) {
  const TrainingCurve::Point& last = loss.points.back();
  out.Line(fmt::format("{}{}: at step {} it is {:.7g}, and {}{:.7g}{}", loss.tensor,
                       loss.is_named_as_loss ? "" : ", which looks like the loss", last.step,
                       last.replayed, wording.before_value, last.recorded, wording.after_value),
           2);
}

}  // namespace

void WriteImpact(const ModelImpact& impact, const Wording& wording, Detail detail,
                 TextWriter& out) {
  // The outputs that differ come first.
  const size_t differing = std::ranges::count_if(
      impact.scores, [](const ScoreChanges& scores) { return scores.inexact_rows > 0; });
  const bool loss_differs =
      !impact.curves.empty() && std::ranges::any_of(impact.curves.front().points, SidesDiffer);
  if (differing == 0 && !loss_differs) return;
  out.Line();
  out.Line("what it means for the model");
  if (loss_differs) WriteLoss(impact.curves.front(), wording, out);
  const size_t shown = CountShown(differing, kScoresShown, detail);
  for (size_t i = 0; i < shown; ++i) WriteScores(impact.scores[i], wording, detail, out);
  if (shown < differing) out.Omitted(Count(differing - shown, "more output"), 2);
}

}  // namespace tfreplay
