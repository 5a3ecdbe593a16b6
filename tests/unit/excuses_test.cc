// What turns a failure into `unverifiable`, and what must not. Each excuse has a twin without it.
#include "fake_program.h"

namespace tfreplay {
namespace {

using ExcusesTest = FakeReplayTest;

TEST_F(ExcusesTest, AnUnseededOpProvesNothingEvenIfItMatches) {
  Run("noise", Gives(1));
  EXPECT_EQ(Replayed(), "unverifiable unseeded-op");
  EXPECT_EQ(result_.compared_tensors, 0);
}

TEST_F(ExcusesTest, AnUnseededOpExcusesOnlyWhatDependsOnIt) {
  Run("noise", Gives(1), Gives(2));
  Run("plain", Gives(1), Gives(2));
  EXPECT_EQ(Replayed(), "diverged result-differs unseeded-op");
}

TEST_F(ExcusesTest, NothingExcusesAnotherDtype) {
  Run("noise", Gives(1), {.outputs = {Tensor::FromString("1")}});
  EXPECT_EQ(Replayed(), "diverged result-differs");
}

TEST_F(ExcusesTest, ChanceFlowsThroughAVariable) {
  Run("^randomise", {});
  Run("read", Gives(1), Gives(2));
  EXPECT_EQ(Replayed(), "unverifiable unseeded-op");
}

TEST_F(ExcusesTest, AssigningAVariableEndsItsExcuse) {
  Run("^randomise", {});
  Run("^set", {});
  Run("read", Gives(1), Gives(2));
  EXPECT_EQ(Replayed(), "diverged result-differs");
}

TEST_F(ExcusesTest, ChanceMayEndAQueueEarly) {
  Run("noise", Gives(1), Fails(Code::kOutOfRange));
  EXPECT_EQ(Replayed(), "unverifiable error-may-vary");
}

TEST_F(ExcusesTest, ChanceMakesNoNewKindOfError) {
  Run("noise", Gives(1), Fails(Code::kInternal));
  EXPECT_EQ(Replayed(), "error-changed error-changed");
}

TEST_F(ExcusesTest, ChanceMayMoveOneOfTheProgramsOwnErrors) {
  Run("noise", Gives(1), Fails(Code::kInternal));
  Run("plain", Fails(Code::kInternal));
  EXPECT_EQ(Replayed(), "unverifiable error-may-vary");
}

TEST_F(ExcusesTest, TheProgramsOwnTimeoutDependsOnTheMachine) {
  Run("plain", Fails(Code::kDeadlineExceeded), Gives(1));
  EXPECT_EQ(Replayed(), "unverifiable error-may-vary");
}

TEST_F(ExcusesTest, AMissingKernelIsAnIncompatibility) {
  Run("plain", Gives(1), {{Code::kInvalidArgument, "No OpKernel was registered to support Op"}});
  EXPECT_EQ(Replayed(), "incompatible missing-kernel");
}

TEST_F(ExcusesTest, ARefusedFileNamesTheFolderToAllow) {
  const CallId call = Run("file", Gives(1), Fails(Code::kNotFound));
  fake_.script[call].reply.file_notes = {{FileNote::Kind::kRefusedFile, "/no such data/a.txt"}};
  EXPECT_EQ(Replayed(), "unverifiable files-not-allowed");
  EXPECT_EQ(result_.refused_folders, std::vector<fs::path>{"/no such data"});
}

TEST_F(ExcusesTest, AFileThatWasWrittenSinceExcusesItsReader) {
  const CallId call = Run("file", Gives(1), Gives(2));
  fake_.script[call].reply.file_notes = {{FileNote::Kind::kRead, "/data/a.txt", INT64_MAX}};
  EXPECT_EQ(Replayed(), "unverifiable file-changed");
}

TEST_F(ExcusesTest, AFileThatIsUntouchedExcusesNothing) {
  const CallId call = Run("file", Gives(1), Gives(2));
  fake_.script[call].reply.file_notes = {{FileNote::Kind::kRead, "/data/a.txt", 0}};
  EXPECT_EQ(Replayed(), "diverged result-differs");
}

TEST_F(ExcusesTest, AGapExcusesState) {
  program_.Add(Gap{FakeProgram::kProcess, "calls were lost"});
  Run("read", Gives(1), Gives(2));
  EXPECT_EQ(Replayed(), "unverifiable gap");
}

TEST_F(ExcusesTest, AGapExcusesNoCallThatUsesOnlyItsFeeds) {
  program_.Add(Gap{FakeProgram::kProcess, "calls were lost"});
  Run("plain", Gives(1), Gives(2));
  EXPECT_EQ(Replayed(), "diverged result-differs gap");
}

TEST_F(ExcusesTest, AFailedStepAnswersForTheDifferencesAfterIt) {
  Run("step", Gives(1), Fails(Code::kInternal));
  Run("read", Gives(1), Gives(2));
  EXPECT_EQ(Replayed(), "error-changed error-changed");
  EXPECT_EQ(result_.findings.at(0).affected_calls, 2);
}

}  // namespace
}  // namespace tfreplay
