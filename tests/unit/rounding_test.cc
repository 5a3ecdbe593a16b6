#include "tensor/rounding.h"

#include <gtest/gtest.h>

#include <random>

#include "replay/first_test.h"
#include "support.h"
#include "tensor/nudge.h"

namespace tfreplay {
namespace {

constexpr int64_t kSide = 32;

Tensor Square(const std::function<float(int64_t row, int64_t column)>& number) {
  std::vector<float> numbers;
  numbers.reserve(kSide * kSide);
  for (int64_t i = 0; i < kSide * kSide; ++i) numbers.push_back(number(i / kSide, i % kSide));
  return Tensor::FromValues(DType::kFloat32, {kSide, kSide}, numbers);
}

Tensor Changed(const Tensor& square,
               const std::function<double(double, int64_t, int64_t)>& change) {
  const Numbers numbers(square);
  return Square([&](int64_t row, int64_t column) {
    return static_cast<float>(change(numbers[row * kSide + column], row, column));
  });
}

Agreement AtScale(const Tensor& actual, const Tensor& expected, Yardstick::Purpose purpose,
                  const Start& start = {}) {
  Yardstick yardstick(expected, expected.dtype(), purpose, start);
  return Compare(actual, expected, yardstick).agreement;
}

TEST(FirstTest, TheLowBitsOfALargeIdAreNoRounding) {
  const auto agreement = [](int64_t id) {
    const Tensor expected = Tensor::FromValues(DType::kInt64, {2}, std::vector<int64_t>{7, id});
    const Tensor actual = Tensor::FromValues(DType::kInt64, {2}, std::vector<int64_t>{7, id + 1});
    const auto lenient = [](const Tensor&, const Tensor&, Yardstick&) { return Ruling{true, ""}; };
    return Assessment({}, "ids", expected, actual, [&] { return Grounds{.appeal = lenient}; })
        .agreement();
  };
  EXPECT_EQ(agreement(3), Agreement::kClose);
  EXPECT_EQ(agreement(int64_t{1} << 60), Agreement::kValuesDiffer);
}

class Rounding : public testing::TestWithParam<int> {
 protected:
  double Normal() { return std::normal_distribution<double>()(random_); }
  // Each column has a scale of its own, between 1e-12 and 1.
  double ScaleOf(int64_t column) const {
    return std::pow(10.0, -static_cast<double>((column * 7 + GetParam()) % 13));
  }
  Tensor Noisy(const Tensor& square, double share) {
    return Changed(square, [&](double number, int64_t /*row*/, int64_t column) {
      return number + share * ScaleOf(column) * Normal();
    });
  }

  // Whether the referee would pass it, where every run of the call has this much noise.
  bool IsRounding(const Tensor& actual, const Tensor& expected, double noise) {
    Yardstick yardstick(expected, DType::kFloat32, Yardstick::Purpose::kSuspicion);
    Dispute dispute(actual, expected, yardstick, DType::kFloat32);
    EXPECT_TRUE(dispute.has_mismatch() || dispute.size().beyond > 0);
    dispute.AddTruth(Numbers(truth_), 1);
    dispute.AddControls(Numbers(Noisy(truth_, noise)), Numbers(Noisy(truth_, noise)),
                        Numbers(Noisy(truth_, noise)));
    return dispute.IsRounding();
  }

  std::mt19937 random_{static_cast<uint32_t>(GetParam())};
  Tensor truth_ = Square([&](int64_t /*row*/, int64_t column) {
    return static_cast<float>(ScaleOf(column) * Normal());
  });
};

TEST_P(Rounding, ARuinedChannelIsSeenHoweverSmallItIs) {
  const Tensor ruined = Changed(truth_, [&](double number, int64_t /*row*/, int64_t column) {
    return column == GetParam() ? 0 : number;
  });
  for (const auto purpose : {Yardstick::Purpose::kSuspicion, Yardstick::Purpose::kVerdict})
    EXPECT_EQ(AtScale(ruined, truth_, purpose), Agreement::kValuesDiffer);
  EXPECT_EQ(AtScale(Noisy(truth_, 1e-6), truth_, Yardstick::Purpose::kVerdict), Agreement::kClose);
}

TEST_P(Rounding, AVariableIsJudgedByItsUpdate) {
  const Tensor before = Square(
      [&](int64_t /*row*/, int64_t /*column*/) { return static_cast<float>(1 + Normal() / 10); });
  const auto after = [&](double update) {
    return Changed(before, [&](double number, int64_t /*row*/, int64_t /*column*/) {
      return number + update;
    });
  };
  for (const auto purpose : {Yardstick::Purpose::kSuspicion, Yardstick::Purpose::kVerdict}) {
    EXPECT_EQ(AtScale(before, after(1e-5), purpose), Agreement::kClose);
    EXPECT_EQ(AtScale(before, after(1e-5), purpose, {before, before}), Agreement::kValuesDiffer);
    EXPECT_EQ(AtScale(after(1.005e-5), after(1e-5), purpose, {before, before}), Agreement::kClose);
  }
}

TEST_P(Rounding, NoiseOfTheControlsSizeIsRoundingAndMoreIsNot) {
  const Tensor expected = Noisy(truth_, 1e-3);
  EXPECT_TRUE(IsRounding(Noisy(truth_, 1e-3), expected, 1e-3));
  EXPECT_FALSE(IsRounding(Noisy(truth_, 0.5), expected, 1e-3));
}

TEST_P(Rounding, NoiseHidesNeitherAWrongRowNorANan) {
  const Tensor expected = Noisy(truth_, 1e-3);
  const Tensor sound = Noisy(truth_, 1e-3);
  const auto is_rounding_with = [&](double wrong, int64_t columns) {
    return IsRounding(Changed(sound,
                              [&](double number, int64_t row, int64_t column) {
                                return row == GetParam() && column < columns ? wrong : number;
                              }),
                      expected, 1e-3);
  };
  EXPECT_FALSE(is_rounding_with(0, kSide));
  EXPECT_FALSE(is_rounding_with(NAN, 1));
}

TEST_P(Rounding, AGrossImprovementIsNoRounding) {
  EXPECT_FALSE(IsRounding(truth_, Noisy(truth_, 0.1), 1e-7));
  EXPECT_TRUE(IsRounding(truth_, Noisy(truth_, 1e-4), 1e-7));
}

TEST_P(Rounding, AChannelThatCancelsInHalfPrecisionMayHaveTheTensorsUsualError) {
  const Tensor truth = Square([](int64_t /*row*/, int64_t column) { return column == 0 ? 0 : 1; });
  const Tensor expected = Changed(truth, [&](double number, int64_t /*row*/, int64_t /*column*/) {
    return number + std::copysign(0.003, Normal());
  });
  const auto is_rounding = [&](const Tensor& actual, bool is_own_truth) {
    Yardstick yardstick(expected, DType::kBfloat16, Yardstick::Purpose::kSuspicion);
    Dispute dispute(actual, expected, yardstick, DType::kBfloat16);
    is_own_truth ? dispute.AddOwnTruth(Numbers(truth)) : dispute.AddTruth(Numbers(truth), 1);
    return dispute.IsRounding();
  };
  EXPECT_TRUE(is_rounding(truth, true));
  EXPECT_FALSE(is_rounding(truth, false));
  const Tensor ruined = Changed(truth, [](double number, int64_t /*row*/, int64_t column) {
    return column == 0 ? 0.05 : number;
  });
  EXPECT_FALSE(is_rounding(ruined, true));
}

INSTANTIATE_TEST_SUITE_P(Seeds, Rounding, testing::Range(0, 13));

TEST(Nudge, MovesOppositeWaysAndKeepsTiesAndWholeNumbers) {
  const std::vector<float> numbers = {0.3F, -0.3F, 7, 0.5F, 0, 1e-20F, INFINITY, -0x1p30F, 3e9F};
  const auto up = Nudged(Floats(numbers), {1}).Values<float>();
  const auto down = Nudged(Floats(numbers), {-1}).Values<float>();
  for (const size_t i : {0, 5})
    EXPECT_EQ(std::minmax({up[i], down[i]}),
              std::minmax({std::nextafter(numbers[i], 0.0F), std::nextafter(numbers[i], 1.0F)}));
  EXPECT_EQ(up[1], -up[0]);
  for (const size_t i : {2, 3, 4, 6, 7}) EXPECT_EQ(up[i], numbers[i]);
  EXPECT_NE(up[8], numbers[8]);
}

}  // namespace
}  // namespace tfreplay
