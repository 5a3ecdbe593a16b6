// How an output in reduced precision is judged. The expected ratios are closed forms.
#include <gtest/gtest.h>

#include <random>

#include "converted/fidelity.h"
#include "tensor/layout.h"

namespace tfreplay {
namespace {

Tensor MatrixOf(int64_t rows, int64_t columns,
                const std::function<float(int64_t, int64_t)>& element) {
  std::vector<float> values(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) values[i] = element(i / columns, i % columns);
  return Tensor::FromValues(DType::kFloat32, {rows, columns}, values);
}

Fidelity::State StateOf(const Tensor& expected, const Tensor& actual) {
  FidelityTally tally("out", {});
  tally.Add(CallId{1}, expected, actual);
  return tally.Result(Precision::kQuantized, {}).state;
}

TEST(NoiseTest, AnErrorOfOnePercentIsFortyDecibels) {
  const auto scaled = [](float factor) {
    return MatrixOf(16, 3, [=](int64_t row, int64_t column) {
      return factor * static_cast<float>(row + column + 2);
    });
  };
  const NoiseRatio ratio = NoiseRatioOf(scaled(1), scaled(1.01F));
  EXPECT_NEAR(ratio.overall, 40, 0.01);
  for (const double channel : ratio.by_channel) EXPECT_NEAR(channel, 40, 0.01);
}

TEST(NoiseTest, ALostChannelFailsAtAnyScaleAndRoundingDoesNot) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    std::normal_distribution<float> normal;
    // No two neighbours are far apart, but the ends are.
    const std::vector<float> scales = {1000, 150, 20, 3};
    const std::vector<float> exact = MatrixOf(64, 4, [&](int64_t, int64_t column) {
                                       return scales[column] * normal(random);
                                     }).Values<float>();
    const auto rounded = [&](int64_t lost) {
      return MatrixOf(64, 4, [&](int64_t row, int64_t column) {
        const float step = scales[column] / 32;
        return column == lost ? 0 : step * std::round(exact[4 * row + column] / step);
      });
    };
    const Tensor expected = Tensor::FromValues(DType::kFloat32, {64, 4}, exact);
    EXPECT_EQ(StateOf(expected, rounded(-1)), Fidelity::State::kGood) << seed;
    EXPECT_EQ(StateOf(expected, rounded(seed % 4)), Fidelity::State::kTooNoisy) << seed;
  }
}

TEST(NoiseTest, RareClassesMayRoundToZero) {
  const auto scores = [](float rare) {
    return MatrixOf(32, 100,
                    [=](int64_t row, int64_t column) { return column == row ? 0.99F : rare; });
  };
  EXPECT_EQ(StateOf(scores(1e-4F), scores(0)), Fidelity::State::kGood);
}

TEST(NoiseTest, AnOffsetHidesNoOutputThatIgnoresItsInputs) {
  const auto prices = [](float spread) {
    return MatrixOf(
        64, 1, [=](int64_t row, int64_t) { return row % 2 == 0 ? 100 + spread : 100 - spread; });
  };
  EXPECT_EQ(StateOf(prices(6), prices(5.5F)), Fidelity::State::kGood);
  EXPECT_EQ(StateOf(prices(6), prices(0)), Fidelity::State::kTooNoisy);
}

TEST(NoiseTest, NeitherAMaskNorPaddingHidesAFault) {
  const auto masked = [](float sign) {
    return MatrixOf(32, 16, [=](int64_t row, int64_t column) {
      return (row + column) % 4 == 0 ? -1e9F : sign * static_cast<float>(column + 1);
    });
  };
  EXPECT_EQ(StateOf(masked(1), masked(1.01F)), Fidelity::State::kGood);
  EXPECT_EQ(StateOf(masked(1), masked(-1)), Fidelity::State::kTooNoisy);
  const auto padded = [](float score) {
    return MatrixOf(64, 5, [=](int64_t row, int64_t column) {
      return row >= 16 ? 0 : column < 4 ? static_cast<float>(40 * row + 9) : score;
    });
  };
  EXPECT_EQ(StateOf(padded(0.8F), padded(0.81F)), Fidelity::State::kGood);
  EXPECT_EQ(StateOf(padded(0.8F), padded(0)), Fidelity::State::kTooNoisy);
}

TEST(NoiseTest, OneNanFails) {
  const auto with = [](float first) {
    return MatrixOf(1, 4, [=](int64_t, int64_t column) { return column == 0 ? first : 2; });
  };
  EXPECT_EQ(StateOf(with(2), with(NAN)), Fidelity::State::kTooNoisy);
}

TEST(LayoutTest, ATranspositionMovesEachElementAndCanBeUndone) {
  const Tensor tensor = Reshaped(
      MatrixOf(1, 24, [](int64_t, int64_t i) { return static_cast<float>(i); }), {1, 2, 3, 4});
  const Tensor moved = Transposed(tensor, ChannelsFirst(4));
  ASSERT_EQ(moved.shape(), (Shape{1, 4, 2, 3}));
  for (int i = 0; const float value : moved.Values<float>()) {
    EXPECT_EQ(value, i % 6 * 4 + i / 6);
    ++i;
  }
  EXPECT_EQ(Transposed(moved, Inverse(ChannelsFirst(4))).bytes(), tensor.bytes());
}

}  // namespace
}  // namespace tfreplay
