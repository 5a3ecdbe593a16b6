// When calls are sent and waited for, and what becomes of those that never come back.
#include "base/text.h"
#include "fake_program.h"

namespace tfreplay {
namespace {

class SchedulerTest : public FakeReplayTest {
 protected:
  // Without the two calls that make the session.
  [[nodiscard]] std::string Log() const {
    return Join({fake_.log.begin() + 4, fake_.log.end()}, ", ");
  }

  // Two calls that overlap. The second differs in the replay.
  void Overlap(const std::string& outer_name, const std::string& inner_name) {
    const CallId outer = program_.BeginRun(outer_name);
    Run(inner_name, Gives(1), Gives(2));
    program_.End(outer, {});
  }
};

TEST_F(SchedulerTest, SendsPlainCallsAheadInOrder) {
  for (int i = 0; i < 3; ++i) Run("plain", Gives(1));
  EXPECT_EQ(Replayed(), "identical");
  EXPECT_EQ(Log(), "send 3, send 4, send 5, await 3, await 4, await 5");
  EXPECT_TRUE(fake_.calls.back().in_order);
}

TEST_F(SchedulerTest, KeepsFewCallsAheadHoweverManyThereAre) {
  for (int i = 0; i < 500; ++i) Run("plain", Gives(1));
  EXPECT_EQ(Replayed(), "identical");
  EXPECT_EQ(result_.compared_tensors, 500);
  int ahead = 0;
  for (const std::string& entry : fake_.log) {
    ahead += entry.starts_with("send") ? 1 : -1;
    ASSERT_LE(ahead, 64);
  }
}

TEST_F(SchedulerTest, SendsNothingPastACallThatMayBlock) {
  Run("plain", Gives(1));
  Run("pop", Gives(1));
  Run("plain", Gives(1));
  EXPECT_EQ(Replayed(), "identical");
  EXPECT_EQ(Log(), "send 3, await 3, send 4, await 4, send 5, await 5");
}

TEST_F(SchedulerTest, RunsOverlappingCallsAtOnce) {
  const CallId outer = program_.BeginRun("^other");
  Run("plain", Gives(1));
  program_.End(outer, {});
  EXPECT_EQ(Replayed(), "identical");
  EXPECT_EQ(Log(), "send 3, send 4, await 4, await 3");
  EXPECT_FALSE(fake_.calls.at(2).in_order);
}

TEST_F(SchedulerTest, AWriteThatOverlapsAReadIsARace) {
  Overlap("^step", "read");
  EXPECT_EQ(Replayed(), "unverifiable race");
}

TEST_F(SchedulerTest, TwoReadsAreNoRace) {
  Overlap("^read", "read");
  EXPECT_EQ(Replayed(), "diverged result-differs");
}

TEST_F(SchedulerTest, AWriteRacesWithNothingThatIgnoresItsState) {
  Overlap("^step", "plain");
  EXPECT_EQ(Replayed(), "diverged result-differs");
}

TEST_F(SchedulerTest, ACrashAnswersForEveryLaterCall) {
  Run("plain", Gives(1));
  const CallId fatal = Run("other", Gives(1));
  fake_.script[fatal].fate = FakeAnswer::Fate::kCrashes;
  Run("plain", Gives(1));
  Run("pop", Gives(1));
  EXPECT_EQ(Replayed(), "crashed crashed");
  EXPECT_EQ(result_.findings.at(0).call, fatal);
  EXPECT_EQ(result_.findings.at(0).affected_calls, 3);
  EXPECT_EQ(result_.identical_tensors, 1);
}

TEST_F(SchedulerTest, AHangIsKilledAfterTheTimeout) {
  options_.timeout_seconds = 7;
  const CallId hung = Run("pop", Gives(1));
  fake_.script[hung].fate = FakeAnswer::Fate::kHangs;
  EXPECT_EQ(Replayed(), "timed-out timed-out");
  EXPECT_EQ(fake_.waited[hung], Seconds(7));
  EXPECT_EQ(fake_.log.back(), "kill");
}

TEST_F(SchedulerTest, GivesUpSoonOnAQueueThatChanceFills) {
  Run("^push_noise", {});
  const CallId blocked = Run("pop", Gives(1));
  fake_.script[blocked].fate = FakeAnswer::Fate::kHangs;
  Run("plain", Gives(1));
  EXPECT_EQ(Replayed(), "unverifiable unseeded-op");
  EXPECT_EQ(fake_.waited[blocked], Seconds(2));
  EXPECT_EQ(result_.identical_tensors, 1);
}

TEST_F(SchedulerTest, ACallThatTheProgramNeverFinishedIsNoPass) {
  Run("plain", Gives(1));
  program_.BeginRun("other");
  EXPECT_EQ(Replayed(), "unverifiable unfinished-call");
}

TEST_F(SchedulerTest, FailFastJudgesNothingAfterTheFirstFailure) {
  options_.fail_fast = true;
  Run("plain", Gives(1), Gives(2));
  Run("other", Gives(1), Gives(2));
  EXPECT_EQ(Replayed(), "diverged result-differs");
}

}  // namespace
}  // namespace tfreplay
