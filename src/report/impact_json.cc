#include "report/impact_json.h"

#include <span>

namespace tfreplay {
namespace {

Json ClassJson(int64_t index) { return index == ChangedRow::kNoClass ? Json() : Json(index); }

Json ChangedRowJson(const ChangedRow& row) {
  return {{"call", Number(row.call)},
          {"index", row.index},
          {"change", row.is_top_class ? "top-class" : "top-five"},
          {"recorded_class", ClassJson(row.recorded_class)},
          {"replayed_class", ClassJson(row.replayed_class)},
          {"recorded_margin", NumberJson(row.recorded_margin)},
          {"replayed_margin", NumberJson(row.replayed_margin)}};
}

Json ScoresJson(const ScoreChanges& scores) {
  return {{"tensor", scores.tensor},
          {"kind", scores.are_probabilities ? "probabilities" : "logits"},
          {"classes", scores.classes},
          {"rows", scores.rows},
          {"inexact_rows", scores.inexact_rows},
          {"top_class_changed", scores.top_class_changed},
          {"top_five_changed", scores.top_five_changed},
          {"examples", ListOf(scores.examples, ChangedRowJson)}};
}

Json CurveJson(const TrainingCurve& curve) {
  using Point = TrainingCurve::Point;
  const std::vector<Point>& points = curve.points;
  return {{"tensor", curve.tensor},
          {"named", curve.is_named_as_loss},
          {"steps", ListOf(points, [](const Point& one) { return one.step; })},
          {"calls", ListOf(points, [](const Point& one) { return Number(one.call); })},
          {"recorded", ListOf(points, [](const Point& one) { return NumberJson(one.recorded); })},
          {"replayed", ListOf(points, [](const Point& one) { return NumberJson(one.replayed); })}};
}

}  // namespace

Json ImpactJson(const ModelImpact& impact) {
  const std::span curves(impact.curves);
  return {{"scores", ListOf(impact.scores, ScoresJson)},
          {"loss", curves.empty() ? Json() : CurveJson(curves.front())},
          {"other_curves", ListOf(curves.subspan(curves.empty() ? 0 : 1), CurveJson)}};
}

}  // namespace tfreplay
