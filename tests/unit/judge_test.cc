// The Judge's rules, each through a replay on a fake runtime and through a diff.
#include <cmath>
#include <random>

#include "compare/diff.h"
#include "fake_program.h"
#include "proto/summary.pb.h"

namespace tfreplay {
namespace {

Response HistogramWith(const std::string& rest) {
  return {.outputs = {Tensor::FromString(Serialised<tf::Summary>(
              "value { tag: 'h' histo { num: 2 sum: 3 sum_squares: 5 " + rest + " } }"))}};
}

// Whichever command asks, the same two results get the same verdict.
class JudgeTest : public FakeReplayTest {
 protected:
  CallId Pair(const std::string& name, const Response& expected, const Response& actual) {
    second_.Run(name, actual);
    return Run(name, expected, actual);
  }

  std::string Judged() {
    diff_ = Diff(program_, second_, options_).replay;
    std::string gist = Replayed();
    EXPECT_EQ(Gist(diff_), gist);
    EXPECT_EQ(diff_.calls_by_verdict, result_.calls_by_verdict);
    return gist;
  }

  FakeProgram second_;
  ReplayResult diff_;
};

TEST_F(JudgeTest, EqualBitsAndNansAreIdentical) {
  Pair("plain", Gives(1), Gives(1));
  Pair("plain", Gives(NAN), Gives(-NAN));
  EXPECT_EQ(Judged(), "identical");
  EXPECT_EQ(result_.identical_tensors, 2);
}

TEST_F(JudgeTest, NamesTheLeastCloseOutput) {
  Pair("plain", Gives(1), Gives(1.00001F));
  const CallId furthest = Pair("plain", Gives(1), Gives(1.00005F));
  Pair("plain", Gives(1), Gives(1.00002F));
  EXPECT_EQ(Judged(), "close");
  EXPECT_EQ(result_.least_close.value().call, furthest);
  EXPECT_EQ(diff_.least_close.value().call, furthest);
}

TEST_F(JudgeTest, CallsWithOneSignatureShareAFinding) {
  const CallId first = Pair("plain", Gives(1), Gives(2));
  Pair("other", Gives(1), Gives(NAN));
  Pair("plain", Gives(1), Gives(3));
  EXPECT_EQ(Judged(), "diverged result-differs result-differs");
  for (const Finding& finding : {result_.findings.at(0), diff_.findings.at(0)}) {
    EXPECT_EQ(finding.call, first);
    EXPECT_EQ(finding.affected_calls, 2);
    EXPECT_EQ(finding.differences.size(), 1);
  }
}

TEST_F(JudgeTest, EachCallGetsWhatTheToleranceFormulaGives) {
  options_.tolerance = {.rtol = 0.25, .atol = 1};
  std::mt19937 random(7);
  std::map<Verdict, uint64_t> expected = {{Verdict::kIdentical, 2}};
  for (int i = 0; i < 300; ++i) {
    // Small whole numbers, for which the formula is exact.
    const auto was = static_cast<float>(random() % 16);
    const auto is = static_cast<float>(random() % 16);
    Pair("plain", Gives(was), Gives(is));
    const bool is_close = std::abs(is - was) <= 1 + was / 4;
    ++expected[is == was ? Verdict::kIdentical : is_close ? Verdict::kClose : Verdict::kDiverged];
  }
  EXPECT_EQ(Judged(), "diverged result-differs");
  EXPECT_EQ(result_.calls_by_verdict, expected);
}

TEST_F(JudgeTest, AnotherErrorCodeIsAChange) {
  Pair("plain", Fails(Code::kInvalidArgument), Fails(Code::kInternal));
  EXPECT_EQ(Judged(), "error-changed error-changed");
}

TEST_F(JudgeTest, AnErrorThatRepeatsIsAResult) {
  Pair("plain", Fails(Code::kInvalidArgument), Fails(Code::kInvalidArgument));
  EXPECT_EQ(Judged(), "identical");
}

TEST_F(JudgeTest, AnErrorThatOnlyEndsALoopIsNoResult) {
  Pair("^plain", {}, {});
  Pair("^plain", Fails(Code::kOutOfRange), Fails(Code::kOutOfRange));
  EXPECT_EQ(Judged(), "unverifiable nothing-to-compare");
}

TEST_F(JudgeTest, ALoopThatFetchesSomethingPasses) {
  Pair("plain", Gives(1), Gives(1));
  Pair("plain", Fails(Code::kOutOfRange), Fails(Code::kOutOfRange));
  EXPECT_EQ(Judged(), "identical");
}

TEST_F(JudgeTest, SummariesWithOtherBucketsAreOnlyClose) {
  Pair("histogram", HistogramWith("min: 1 max: 2 bucket: 1 bucket: 1"),
       HistogramWith("min: 1 max: 2 bucket: 2 bucket: 0"));
  EXPECT_EQ(Judged(), "close");
  EXPECT_EQ(diff_.identical_tensors, 0);
}

TEST_F(JudgeTest, SummariesWithTheSameBytesAreIdentical) {
  Pair("histogram", HistogramWith("min: 1 max: 2"), HistogramWith("min: 1 max: 2"));
  EXPECT_EQ(Judged(), "identical");
}

TEST_F(JudgeTest, ANumberInASummaryGoesByItsTag) {
  Pair("histogram", HistogramWith("min: 1 max: 2"), HistogramWith("min: 1 max: 3"));
  EXPECT_EQ(Judged(), "diverged result-differs");
  EXPECT_EQ(diff_.findings.at(0).differences.at(0).worst.value().label, "h max");
}

TEST_F(JudgeTest, AnOutputWithNoValueIsNoPass) {
  Pair("plain", {.outputs = {Tensor::Opaque(DType::kFloat32, {1})}}, Gives(1));
  EXPECT_EQ(Judged(), "unverifiable missing-result");
}

TEST_F(JudgeTest, ADifferenceAfterInexactTrainingIsDrift) {
  Pair("step", Gives(1), Gives(1.00001F));
  Pair("step", Gives(2), Gives(2.00001F));
  Pair("step", Gives(3), Gives(4));
  Pair("weight", Gives(3), Gives(4));
  EXPECT_EQ(Judged(), "drifted drift");
}

TEST_F(JudgeTest, ADifferenceAfterExactTrainingIsNoDrift) {
  Pair("step", Gives(1), Gives(1));
  Pair("step", Gives(2), Gives(2));
  Pair("step", Gives(3), Gives(4));
  EXPECT_EQ(Judged(), "diverged result-differs");
}

TEST_F(JudgeTest, OnlyTheChosenCallsCount) {
  Pair("plain", Gives(1), Gives(2));
  options_.calls.first = Number(Pair("plain", Gives(1), Gives(1)));
  EXPECT_EQ(Judged(), "identical");
  EXPECT_EQ(result_.compared_tensors, 1);
}

TEST(Judge, ASnapshotWorsensTheCallBeforeItAndIsNoCallItself) {
  const ReplayOptions options;
  Findings findings;
  ReplayResult result;
  Judge judge(options, Reference::kRecording, findings, result);
  const Signature signature;
  JudgedCall step{CallId{3}, CallKind::kRun, CallId{1}, &signature};
  judge.Conclude(step);
  for (const float value : {1.0F, 2.0F, 3.0F}) {
    JudgedCall snapshot{.id = step.id, .is_snapshot = true};
    judge.JudgeValue(snapshot, {"weight", Floats({1}), Floats({value}), Compared::Role::kVariable});
    judge.ConcludeSnapshot(snapshot, &step.verdict);
  }
  judge.Finish();
  EXPECT_EQ(result.calls_by_verdict, (std::map<Verdict, uint64_t>{{Verdict::kDiverged, 1}}));
  EXPECT_EQ(result.findings.at(0).affected_calls, 1);
  EXPECT_EQ(std::pair(result.compared_variables, result.identical_variables), std::pair(3UL, 1UL));
}

}  // namespace
}  // namespace tfreplay
