// What a replay says when a source lacks its datasets' invocations, or what it wrote.
#include "fake_program.h"

namespace tfreplay {
namespace {

class DatasetTest : public FakeReplayTest {
 protected:
  DatasetTest() { fake_.info.takes_supplies = true; }

  // Adds a map whose function has one node, and a Run that fetches an element and a plain result.
  void TakeElementOfMap(const std::string& function_op, bool stands_in) {
    fake_.info.op_list += Serialised<tf::OpList>(
        "op { name: 'MapDataset' attr { name: 'f' type: 'func' } } op { name: 'Identity' }"
        "op { name: 'IteratorGetNext' }");
    const std::string graph =
        GraphOf(Node("map", "MapDataset", Attr("f", "func { name: 'f' }")) +
                Node("next", "IteratorGetNext", "") +
                "library { function { signature { name: 'f' } node_def { name: 'n' op: '" +
                function_op + "' } } }");
    program_.End(program_.Begin(
                     {.kind = CallKind::kExtend, .session = FakeProgram::kSession, .graph = graph}),
                 {});
    if (stands_in) program_.Add(CallsLeftOut{FakeProgram::kProcess, FakeProgram::kSession});
    const CallId call = program_.BeginRun("next");
    program_.Add(ValueTaken{
        FakeProgram::kProcess, call, {.kind = OutsideKind::kIterator, .outputs = {Floats({7})}}});
    program_.End(call, Gives(7));
    fake_.script[call].reply.response = Gives(7);
    if (stands_in) fake_.script[call].reply.supply_use.taken = {{0}};
    Run("plain", Gives(1));
  }
};

TEST_F(DatasetTest, AFunctionWithNoInvocationIsUncheckedIfItsElementsStoodIn) {
  TakeElementOfMap("Square", true);
  EXPECT_EQ(Replayed(), "unverifiable unchecked-dataset-function");
  EXPECT_EQ(result_.compared_tensors, 1);
}

TEST_F(DatasetTest, APipelineThatRanAgainNeedsNoInvocation) {
  TakeElementOfMap("Square", false);
  EXPECT_EQ(Replayed(), "identical");
  EXPECT_EQ(result_.compared_tensors, 2);
}

TEST_F(DatasetTest, AFunctionThatComputesNothingNeedsNoInvocation) {
  TakeElementOfMap("Identity", true);
  EXPECT_EQ(Replayed(), "identical");
}

TEST_F(DatasetTest, AWriteThatTheSourceLacksIsUnchecked) {
  fake_.script[Run("plain", Gives(1))].reply.supply_use.unrecorded_write = {"print", "PrintV2"};
  EXPECT_EQ(Replayed(), "unverifiable unchecked-write");
}

}  // namespace
}  // namespace tfreplay
