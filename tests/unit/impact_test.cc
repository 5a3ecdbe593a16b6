// The collectors of changed predictions and of the loss, on tensors that are written out here.
#include <gtest/gtest.h>

#include <cmath>

#include "replay/score_tally.h"
#include "replay/training_curves.h"

namespace tfreplay {
namespace {

ScoreChanges TallyOfRow(const std::vector<float>& was, const std::vector<float>& now) {
  const Shape shape = {1, std::ssize(was)};
  ScoreTally tally;
  tally.Add({CallId{1}, "logits:0", Tensor::FromValues(DType::kFloat32, shape, was),
             Tensor::FromValues(DType::kFloat32, shape, now)});
  return tally.Result().at(0);
}

TEST(ScoreTallyTest, AnotherOrderWithinTheTopFiveIsNoChange) {
  const ScoreChanges tally = TallyOfRow({9, 8, 7, 6, 5, 4}, {9, 5, 6, 7, 8, 4});
  EXPECT_EQ(tally.inexact_rows, 1);
  EXPECT_TRUE(tally.examples.empty());
}

TEST(ScoreTallyTest, NamesTheClassesThatLeftAndEnteredTheTopFive) {
  const ScoreChanges tally = TallyOfRow({9, 8, 7, 6, 5, 4}, {9, 8, 7, 1, 5, 4});
  EXPECT_EQ(std::pair(tally.top_class_changed, tally.top_five_changed), std::pair(0UL, 1UL));
  const ChangedRow& row = tally.examples.at(0);
  EXPECT_EQ(std::pair(row.recorded_class, row.replayed_class), std::pair(3L, 5L));
  EXPECT_EQ(std::pair(row.recorded_margin, row.replayed_margin), std::pair(2.0, 3.0));
}

TEST(ScoreTallyTest, ARowWithANanHasNoTopClass) {
  const ScoreChanges tally = TallyOfRow({3, 1}, {3, NAN});
  EXPECT_EQ(tally.top_class_changed, 1);
  EXPECT_EQ(tally.examples.at(0).replayed_class, ChangedRow::kNoClass);
  EXPECT_EQ(tally.examples.at(0).recorded_margin, 2);
}

void AddScalar(TrainingCurves& curves, const std::string& name, float was, float now,
               size_t updated_variables) {
  curves.Add({.name = name,
              .expected = Tensor::FromValues<float>(DType::kFloat32, {}, {was}),
              .actual = Tensor::FromValues<float>(DType::kFloat32, {}, {now}),
              .family = name,
              .updated_variables = updated_variables});
}

TEST(TrainingCurvesTest, ALongRunKeepsItsEndsAndItsOneSpike) {
  TrainingCurves curves;
  for (int step = 1; step <= 20000; ++step) {
    const float loss = 1 / static_cast<float>(step);
    AddScalar(curves, "loss:0", loss, step == 12345 ? 7 : loss, 1);
    curves.NoteUpdate();
  }
  const std::vector<TrainingCurve::Point> points = curves.Result().at(0).points;
  EXPECT_LE(points.size(), 514);
  EXPECT_EQ(std::pair(points.front().step, points.back().step), std::pair(1UL, 20000UL));
  EXPECT_EQ(std::ranges::max(points, {}, &TrainingCurve::Point::replayed).step, 12345);
  EXPECT_TRUE(std::ranges::is_sorted(points, {}, &TrainingCurve::Point::step));
}

TEST(TrainingCurvesTest, TakesALossFromBetweenUpdatesButNoneWithoutTraining) {
  TrainingCurves curves;
  AddScalar(curves, "Mean:0", 3, 3, 0);
  AddScalar(curves, "Mean:0", 4, 4, 0);
  EXPECT_TRUE(curves.Result().empty());
  curves.NoteUpdate();
  AddScalar(curves, "Mean:0", 2, 2, 0);
  EXPECT_EQ(curves.Result().at(0).points.size(), 2);
}

}  // namespace
}  // namespace tfreplay
