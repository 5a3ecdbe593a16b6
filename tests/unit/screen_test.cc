#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "tensor/compare.h"

namespace tfreplay {
namespace {

// Most elements are a little off. A few are at the very limit, far off, or special.
template <typename Float>
void ExpectTheFormula(DType dtype, Tolerance tolerance, std::mt19937& random) {
  using Limits = std::numeric_limits<Float>;
  const std::array specials = {Limits::infinity(), -Limits::infinity(),  Limits::quiet_NaN(),
                               Limits::max(),      Limits::denorm_min(), Float{-0.0}};
  const auto rarity = 1U << random() % 16;
  const auto rarely = [&] { return random() % rarity == 0; };
  const bool has_specials = random() % 3 == 0;
  const double spread = random() % 2 == 0 ? 0.5 : 3;
  std::vector<Float> actual(5000 + random() % 9);
  std::vector<Float> expected(actual.size());
  int64_t beyond = 0;
  double worst = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    Float& b = expected[i] =
        std::normal_distribution<Float>()(random) * (rarely() ? Limits::min() : 1);
    const double share = rarely() ? 1 : std::uniform_real_distribution(-spread, spread)(random);
    Float& a = actual[i] =
        b + share * (tolerance.atol + std::max(tolerance.rtol, 1e-7) * std::abs(b));
    if (has_specials && rarely()) a = specials[random() % specials.size()];
    if (has_specials && rarely()) b = specials[random() % specials.size()];
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    const bool is_finite = std::isfinite(a) && std::isfinite(b);
    const double error = std::abs(double{a} - b);
    const double allowed = tolerance.atol + tolerance.rtol * std::abs(b);
    beyond += !is_finite || error > allowed ? 1 : 0;
    worst = std::max(worst, is_finite ? error / (allowed > 0 ? allowed : 1) : INFINITY);
  }
  const Shape shape = {std::ssize(actual)};
  const Comparison found = Compare(Tensor::FromValues(dtype, shape, actual),
                                   Tensor::FromValues(dtype, shape, expected), tolerance);
  ASSERT_EQ(found.beyond_tolerance, beyond);
  ASSERT_EQ(found.agreement == Agreement::kValuesDiffer, beyond > 0);
  ASSERT_LE(found.share_of_tolerance, worst);
  ASSERT_GE(found.share_of_tolerance, worst * (1 - 1e-5));
}

TEST(Screen, AComplexElementCountsOnce) {
  const auto filled = [](float part) {
    return Tensor::FromValues(DType::kComplex64, {4096}, std::vector(8192, part));
  };
  EXPECT_EQ(Compare(filled(2), filled(1), {1e-4, 1e-5}).beyond_tolerance, 4096);
}

TEST(Screen, AgreesWithTheFormulaElementByElement) {
  std::mt19937 random(1);
  for (int i = 0; i < 100; ++i) {
    for (const Tolerance tolerance : {Tolerance{1e-4, 1e-5}, {1e-4, 0}, {0, 1e-5}, {0, 0}}) {
      ExpectTheFormula<float>(DType::kFloat32, tolerance, random);
      ExpectTheFormula<double>(DType::kFloat64, tolerance, random);
    }
  }
}

}  // namespace
}  // namespace tfreplay
