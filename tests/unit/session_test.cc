// The public API, on the real TensorFlow that $TFREPLAY_TF names.
#include "tfreplay/session.h"

#include <gtest/gtest.h>

#include <cmath>
#include <future>
#include <thread>

#include "base/scratch_folder.h"
#include "graphs.h"
#include "proto/config.pb.h"
#include "proto/graph.pb.h"
#include "support.h"
#include "tfreplay/compare.h"
#include "tfreplay/replay.h"

namespace tfreplay {
namespace {

using namespace std::chrono_literals;

std::string TestGraph() {
  const std::string floats = Attr("T", "type: DT_FLOAT");
  const std::string components = Attr("component_types", "list { type: DT_FLOAT }");
  return GraphOf(
      Node("x", "Placeholder", Attr("dtype", "type: DT_FLOAT")) +
      Node("y", "Placeholder", Attr("dtype", "type: DT_FLOAT")) +
      Node("square", "Square", "input: 'x'" + floats) +
      Node("sum", "Add", "input: 'square' input: 'y'" + floats) +
      Node("checked", "CheckNumerics", "input: 'x'" + floats + Attr("message", "s: 'bad'")) +
      Node("queue", "FIFOQueueV2", components) +
      Node("blocked", "QueueDequeueV2", "input: 'queue'" + components) +
      Node("abort", "Abort", Attr("error_msg", "s: 'planned'")) +
      // One kernel that takes minutes, and that nothing can cancel.
      RandomMatrix("matrix", 6000) + Node("endless", "Svd", "input: 'matrix'" + floats));
}

std::string Traced() { return Serialised<tf::RunOptions>("trace_level: 3"); }

class SessionTest : public testing::Test {
 protected:
  void Open(const SessionOptions& options = {}) {
    ASSERT_OK(Session::New(options, &session_));
    ASSERT_OK(session_->Create(TestGraph()));
  }

  void SetUp() override { Open(); }

  Status Square(float value) {
    return session_->Run({{"x", Floats({value})}}, {"square"}, {}, &outputs_);
  }
  float Output() const { return outputs_.at(0).Values<float>().at(0); }

  std::future<Status> Start(const std::string& target) {
    auto future = std::async(std::launch::async,
                             [this, target] { return session_->Run({}, {target}, {}, nullptr); });
    EXPECT_EQ(future.wait_for(500ms), std::future_status::timeout);
    return future;
  }

  ScratchFolder scratch_;
  std::unique_ptr<Session> session_;
  std::vector<Tensor> outputs_;
  std::string metadata_;
};

TEST_F(SessionTest, CreatesOnceAndExtends) {
  EXPECT_EQ(session_->Create(TestGraph()).code, Code::kAlreadyExists);
  ASSERT_OK(
      session_->Extend(Serialised<tf::RunOptions>("timeout_in_ms: 60000"),
                       Serialised<tf::GraphDef>(
                           "versions { producer: 38 }" +
                           Node("minus", "Neg", "input: 'square'" + Attr("T", "type: DT_FLOAT")))));
  ASSERT_OK(session_->Run({{"x", Floats({3})}}, {"minus:0"}, {}, &outputs_));
  EXPECT_EQ(Output(), -9);
  EXPECT_EQ(session_->Extend("not a graph").code, Code::kInvalidArgument);
}

TEST_F(SessionTest, RunsInParts) {
  PartialRunHandle handle;
  ASSERT_OK(session_->PRunSetup({"x:0", "y:0"}, {"square:0", "sum:0"}, {}, &handle));
  ASSERT_OK(session_->PRun(handle, {{"x:0", Floats({3})}}, {"square:0"}, &outputs_));
  ASSERT_OK(session_->PRun(handle, {{"y:0", Floats({1})}}, {"sum:0"}, &outputs_));
  EXPECT_EQ(Output(), 10);
  EXPECT_EQ(session_->PRun(handle, {}, {"sum:0"}, &outputs_).code, Code::kInvalidArgument);
}

TEST_F(SessionTest, ACallableCanConnectTensors) {
  CallableHandle handle;
  ASSERT_OK(session_->MakeCallable(
      Serialised<tf::CallableOptions>("feed: 'x:0' fetch: 'sum:0' tensor_connection { from_tensor: "
                                      "'square:0' to_tensor: 'y:0' }"),
      &handle));
  ASSERT_OK(session_->RunCallable(handle, {Floats({3})}, &outputs_));
  EXPECT_EQ(Output(), 18);
  EXPECT_EQ(session_->RunCallable(handle, {}, &outputs_).code, Code::kInvalidArgument);
  ASSERT_OK(session_->ReleaseCallable(handle));
  EXPECT_EQ(session_->RunCallable(handle, {Floats({3})}, &outputs_).code, Code::kInvalidArgument);
  EXPECT_FALSE(
      session_->MakeCallable(Serialised<tf::CallableOptions>("fetch: 'absent:0'"), &handle).ok());
}

TEST_F(SessionTest, MetadataComesWithCallablesAsWithRunAndIsNeverStale) {
  tf::CallableOptions options;
  options.add_feed("x:0");
  options.add_fetch("checked:0");
  options.set_run_options(Traced());
  CallableHandle handle;
  ASSERT_OK(session_->MakeCallable(options.SerializeAsString(), &handle));
  const std::vector<std::function<Status(float)>> ways = {
      [&](float x) {
        return session_->Run(Traced(), {{"x", Floats({x})}}, {"checked"}, {}, &outputs_,
                             &metadata_);
      },
      [&](float x) { return session_->RunCallable(handle, {Floats({x})}, &outputs_, &metadata_); }};
  for (const auto& run : ways) {
    ASSERT_OK(run(1));
    EXPECT_NE(metadata_.find("checked = CheckNumerics"), std::string::npos);
    EXPECT_EQ(run(INFINITY).code, Code::kInvalidArgument);
    EXPECT_EQ(metadata_, "");
    EXPECT_TRUE(outputs_.empty());
  }
}

TEST_F(SessionTest, ListsDevicesAndResets) {
  std::vector<Device> devices;
  ASSERT_OK(session_->ListDevices(&devices));
  EXPECT_EQ(devices.at(0).type, "CPU");
  ASSERT_OK(session_->Reset({}));
  EXPECT_EQ(Square(1).code, Code::kCancelled);
}

TEST_F(SessionTest, ThreadsGetTheirOwnResults) {
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([this, thread] {
      for (int i = 0; i < 100; ++i) {
        const auto x = static_cast<float>(thread * 100 + i);
        std::vector<Tensor> outputs;
        ASSERT_OK(session_->Run({{"x", Floats({x})}}, {"square"}, {}, &outputs));
        ASSERT_EQ(outputs.at(0).Values<float>().at(0), x * x);
      }
    });
  }
}

TEST_F(SessionTest, CloseCancelsABlockedCallAndAllLaterOnes) {
  auto blocked = Start("blocked");
  ASSERT_OK(Square(2));
  ASSERT_OK(session_->Close());
  EXPECT_EQ(blocked.get().code, Code::kCancelled);
  EXPECT_EQ(Square(2).code, Code::kCancelled);
  ASSERT_OK(session_->Close());
}

TEST_F(SessionTest, CloseStopsAKernelThatCannotBeCancelled) {
  auto endless = Start("endless");
  ASSERT_OK(session_->Close(Serialised<tf::RunOptions>("timeout_in_ms: 1500")));
  EXPECT_EQ(endless.get().code, Code::kCancelled);
}

TEST_F(SessionTest, TensorFlowsOwnTimeoutLeavesTheSessionUsable) {
  EXPECT_EQ(session_
                ->Run(Serialised<tf::RunOptions>("timeout_in_ms: 50"), {}, {"blocked"}, {}, nullptr,
                      nullptr)
                .code,
            Code::kDeadlineExceeded);
  ASSERT_OK(Square(2));
}

TEST_F(SessionTest, AHangIsAnErrorValue) {
  Open({.timeout_seconds = 2});
  EXPECT_EQ(session_->Run({}, {"endless"}, {}, nullptr).code, Code::kDeadlineExceeded);
  EXPECT_EQ(Square(2).code, Code::kAborted);
}

TEST_F(SessionTest, ACrashIsAnErrorValueAndCanBeReplayed) {
  const fs::path path = scratch_.path() / "crash.tfreplay";
  Open({.record_to = path});
  const Status crash = session_->Run({}, {}, {"abort"}, nullptr);
  EXPECT_EQ(crash.code, Code::kAborted);
  EXPECT_NE(crash.message.find("planned"), std::string::npos) << crash.message;
  EXPECT_EQ(Square(2).code, Code::kAborted);
  ASSERT_OK(session_->Close());
  EXPECT_EQ(Replay(*Recording::Open(path), {}).verdict, Verdict::kCrashed);
}

TEST_F(SessionTest, RecordsItself) {
  const fs::path path = scratch_.path() / "self.tfreplay";
  Open({.record_to = path});
  CallableHandle handle;
  ASSERT_OK(session_->MakeCallable(Serialised<tf::CallableOptions>("feed: 'x:0' fetch: 'square:0'"),
                                   &handle));
  ASSERT_OK(session_->RunCallable(handle, {Floats({3})}, &outputs_));
  ASSERT_OK(Square(2));
  ASSERT_OK(session_->Close());
  const ReplayResult result = Replay(*Recording::Open(path), {});
  EXPECT_EQ(result.verdict, Verdict::kIdentical);
  EXPECT_EQ(result.identical_tensors, 2U);
  EXPECT_EQ(Session::New({.record_to = path}, &session_).code, Code::kInvalidArgument);
}

// Grappler joins the two ops into a LogSoftmax, which has no underflow between them.
TEST_F(SessionTest, ComparesAndExplainsTwoSetups) {
  const fs::path path = scratch_.path() / "log.tfreplay";
  ASSERT_OK(Session::New({.record_to = path}, &session_));
  ASSERT_OK(session_->Create(GraphOf(Node("x", "Placeholder", FloatAttr("dtype")) +
                                     Node("shares", "Softmax", Inputs({"x"}) + FloatAttr()) +
                                     Node("log", "Log", Inputs({"shares"}) + FloatAttr()) +
                                     Node("loss", "Neg", Inputs({"log"}) + FloatAttr()))));
  ASSERT_OK(session_->Run({{"x", Floats({0, -200})}}, {"loss"}, {}, &outputs_));
  ASSERT_OK(session_->Close());
  const auto source = Recording::Open(path);
  const ReplayOptions unoptimised{.setup = {.settings = {{"grappler", "off"}}}};

  EXPECT_EQ(Compare(*source, unoptimised, unoptimised.setup).verdict, Verdict::kIdentical);
  EXPECT_EQ(Compare(*source, unoptimised, {}).verdict, Verdict::kDiverged);
  const Diagnosis diagnosis = Explain(*source, unoptimised, {});
  EXPECT_EQ(diagnosis.culprit.value_or(Diagnosis::Op()).node, "log") << diagnosis.obstacle;
  EXPECT_NE(diagnosis.cause.find("grappler"), std::string::npos) << diagnosis.cause;
}

TEST_F(SessionTest, AWrongSetupIsAnErrorValue) {
  EXPECT_EQ(Session::New({.setup = {.tensorflow = "/no/such/python"}}, &session_).code,
            Code::kInvalidArgument);
  EXPECT_EQ(session_, nullptr);
}

}  // namespace
}  // namespace tfreplay
