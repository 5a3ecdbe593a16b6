// Which of the user's tolerances an output gets, and how a report words its error.
#include "replay/tolerances.h"

#include <gtest/gtest.h>

#include "report/replay_text.h"

namespace tfreplay {
namespace {

std::optional<double> AtolOf(const ReplayOptions& options, const std::string& name) {
  return ChosenTolerance(options, name, DType::kFloat32).atol;
}

TEST(TolerancesTest, TheMostSpecificNameWinsAndThenTheStrictest) {
  const ReplayOptions options{.tolerance_by_output = {{"a/bias", {.atol = 9}}},
                              .tolerance_by_pattern = {{"*", {.rtol = 5, .atol = 1}},
                                                       {"*/bias", {.atol = 4}},
                                                       {"[bc]/bias", {.atol = 6}},
                                                       {"d/bi?s", {.atol = 3}}}};
  EXPECT_EQ(AtolOf(options, "a/bias/Read/ReadVariableOp:0"), 9);
  EXPECT_EQ(AtolOf(options, "b/bias/tfreplay_read:0"), 4);
  EXPECT_EQ(AtolOf(options, "d/bias"), 3);
  EXPECT_EQ(AtolOf(options, "d/bias:1"), 1);
  EXPECT_EQ(ChosenTolerance(options, "a/bias", DType::kFloat32).rtol, 5);
}

TEST(TolerancesTest, AnOutputsOwnNameIsNoPattern) {
  ReplayOptions options{.tolerance_by_output = {{"w[0]", {.atol = 1}}, {"v[0]", {.atol = 2}}}};
  SeparatePatterns(options.tolerance_by_output, options.tolerance_by_pattern, [] {
    return std::set<std::string>{"w[0]:0", "w0:0", "v0:0"};
  });
  EXPECT_EQ(AtolOf(options, "w[0]"), 1);
  EXPECT_EQ(AtolOf(options, "w0"), std::nullopt);
  EXPECT_EQ(AtolOf(options, "v0"), 2);
}

TEST(TolerancesTest, AnIntegerNeedsItsExactName) {
  const ReplayOptions options{.tolerance_by_output = {{"head/count", {.atol = 1}}},
                              .tolerance_by_pattern = {{"head/*", {.atol = 2}}},
                              .stored_tolerances = {.by_pattern = {{"*", {.atol = 3}}}}};
  EXPECT_EQ(AtolOf(options, "head/logits"), 2);
  EXPECT_EQ(ChosenTolerance(options, "head/ids", DType::kInt32).atol, std::nullopt);
  EXPECT_EQ(ChosenTolerance(options, "head/count", DType::kInt32).atol, 1);
}

TEST(TolerancesTest, AnyFlagThatAppliesWinsOverTheFile) {
  const ReplayOptions options{.tolerance = {.atol = 0},
                              .stored_tolerances = {.by_output = {{"x", {.rtol = 2, .atol = 3}}}}};
  EXPECT_EQ(AtolOf(options, "x"), 0);
  EXPECT_EQ(ChosenTolerance(options, "x", DType::kFloat32).rtol, 2);
  EXPECT_EQ(ChosenTolerance(options, "x", DType::kInt32).atol, 3);
}

TEST(TolerancesTest, AReportGivesUlpsOnlyAtTheSizeOfRounding) {
  const auto text_with = [](uint64_t ulps) {
    const Difference difference{
        .recorded_type = "float32[2]", .worst = Difference::Element{}, .largest_ulps = ulps};
    return ReplayText({.verdict = Verdict::kClose, .least_close = difference}, Detail::kBrief)
        .plain();
  };
  EXPECT_NE(text_with(3).find("up to 3 ULPs"), std::string::npos);
  EXPECT_EQ(text_with(1577822016).find("ULP"), std::string::npos);
}

}  // namespace
}  // namespace tfreplay
