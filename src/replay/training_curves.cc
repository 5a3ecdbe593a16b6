#include "replay/training_curves.h"

#include <algorithm>
#include <cmath>

#include "core/op_names.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

using CurvePoint = TrainingCurve::Point;

constexpr size_t kMostSeries = 64;
constexpr size_t kMostCurves = 4;
constexpr size_t kMostPoints = 512;

double GapAt(const CurvePoint& point) {
  if (point.recorded == point.replayed ||
      (std::isnan(point.recorded) && std::isnan(point.replayed)))
    return 0;
  const double gap = std::abs(point.recorded - point.replayed);
  return std::isnan(gap) ? INFINITY : gap;
}

CurvePoint FurtherApart(const CurvePoint& a, const CurvePoint& b) {
  return GapAt(b) > GapAt(a) ? b : a;
}

// Whether the value is so many examples out of a batch.
bool IsShareOfBatch(double value) {
  constexpr int kLargestBatch = 512;
  for (int batch = 1; batch <= kLargestBatch; ++batch) {
    if (static_cast<float>(std::round(value * batch) / batch) == static_cast<float>(value))
      return true;
  }
  return false;
}

}  // namespace

void TrainingCurves::Series::Append(CurvePoint point) {
  point.step = last.step + 1;
  if (point.step == 1) first = point;
  last = point;
  lowest = point.step == 1 ? point.recorded : std::min(lowest, point.recorded);
  highest = point.step == 1 ? point.recorded : std::max(highest, point.recorded);

  std::vector<CurvePoint>& points = curve.points;
  if ((point.step - 1) % span != 0) {
    points.back() = FurtherApart(points.back(), point);
    return;
  }
  if (points.size() == kMostPoints) {
    for (size_t i = 0; i < kMostPoints / 2; ++i)
      points[i] = FurtherApart(points[2 * i], points[2 * i + 1]);
    points.resize(kMostPoints / 2);
    span *= 2;
  }
  points.push_back(point);
}

bool TrainingCurves::Series::LooksLikeAccuracy() const {
  return lowest >= 0 && highest <= 1 &&
         (last.recorded > first.recorded || IsShareOfBatch(first.recorded));
}

TrainingCurve TrainingCurves::Series::WithEnds() const {
  TrainingCurve whole = curve;
  if (whole.points.front().step != first.step) whole.points.insert(whole.points.begin(), first);
  if (whole.points.back().step != last.step) whole.points.push_back(last);
  return whole;
}

void TrainingCurves::Add(const FetchedOutput& output) {
  if (IsCollective(output.eager_op)) return;  // One name stands for all that the workers exchange.
  // Keras gives its functions for training and for validation one name, but the second updates only
  // the metrics. A stretch of eager code may hold any part of a step.
  const std::pair key(output.eager_op.empty() ? output.family : output.name,
                      output.is_from_function ? output.updated_variables : 0);
  if (series_.size() == kMostSeries && !series_.contains(key)) return;
  const auto [entry, is_new] = series_.try_emplace(key);
  Series& series = entry->second;
  if (is_new) {
    series.order = series_.size();
    series.curve = {output.name, output.NameHas({"loss", "cost", "entropy", "xent", "elbo"})};
  } else if (output.updated_variables == 0 && series.updates_before_last == updates_) {
    return;  // Nothing was trained since its last point.
  }
  series.updates_before_last = updates_ + (output.updated_variables > 0 ? 1 : 0);
  series.updated_variables = std::max(series.updated_variables, output.updated_variables);
  series.Append({.call = output.call,
                 .recorded = static_cast<double>(PartAt(output.expected, 0)),
                 .replayed = static_cast<double>(PartAt(output.actual, 0))});
}

std::vector<TrainingCurve> TrainingCurves::Result() const {
  std::vector<const Series*> ranked;
  for (const auto& [key, series] : series_) {
    if (series.last.step > 1) ranked.push_back(&series);
  }
  // Keras returns its metrics in the order of their names: "accuracy", "loss", "mae".
  std::ranges::sort(ranked, {}, [](const Series* one) {
    return std::tuple(!one->curve.is_named_as_loss, one->lowest == one->highest,
                      SIZE_MAX - one->updated_variables, one->LooksLikeAccuracy(), one->order);
  });
  std::vector<TrainingCurve> curves;
  for (size_t i = 0; i < std::min(ranked.size(), kMostCurves); ++i)
    curves.push_back(ranked[i]->WithEnds());
  return curves;
}

}  // namespace tfreplay
