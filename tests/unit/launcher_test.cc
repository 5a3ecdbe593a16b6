// The cluster's launcher on a fake, and the pool of warm workers on the real TensorFlow.
#include <fstream>
#include <iterator>
#include <set>

#include "fake_program.h"
#include "proto/config.pb.h"
#include "runtime/cluster_launcher.h"
#include "runtime/worker_launchers.h"

namespace tfreplay {
namespace {

TEST(ClusterLauncher, AimsEachSessionAtTheClusterWithStateOfItsOwn) {
  FakeLauncher clients;
  ClusterLauncher cluster(clients, {"grpc://task:1"});
  const auto runtime = cluster.Start({.takes_supplies = true});
  runtime->Send(RuntimeCall{.id = CallId{1}, .request = {.kind = CallKind::kNewSession}}, {});
  tf::ConfigProto config;
  ASSERT_TRUE(config.ParseFromString(clients.calls.at(0).request.config));
  EXPECT_TRUE(config.isolate_session_state());
  EXPECT_EQ(clients.calls.at(0).request.target, "grpc://task:1");
  EXPECT_EQ(runtime->info().place, "grpc://task:1");
  EXPECT_TRUE(clients.launches.at(0).has_network);
  EXPECT_FALSE(clients.launches.at(0).takes_supplies);
}

TEST_F(FakeReplayTest, AClusterGetsNoCallThatUsesFilesOrResetsIt) {
  Run("plain", Gives(1));
  Run("file", Gives(1));
  program_.End(program_.Begin({.kind = CallKind::kReset}), {});
  for (const bool may_use_files : {false, true}) {
    fake_.calls.clear();
    ClusterLauncher cluster(fake_, {"grpc://task:1", may_use_files});
    EXPECT_EQ(Gist(Replay(program_, options_, cluster, nullptr)),
              may_use_files ? "unverifiable not-run-on-cluster"
                            : "unverifiable not-run-on-cluster not-run-on-cluster");
    EXPECT_EQ(Number(fake_.calls.back().id), may_use_files ? 4 : 3);
  }
}

// One pool serves the whole suite, which is what it is for.
class WorkerPoolTest : public testing::Test {
 protected:
  static constexpr Seconds kLimit{120};

  static void SetUpTestSuite() { launchers = std::make_unique<Launchers>(); }
  static void TearDownTestSuite() { launchers.reset(); }

  // With a session, whose graph is there already.
  static std::unique_ptr<Runtime> Start(const Launch& launch = {}) {
    const auto text = [](const std::string& name, const std::string& value) {
      return Constant(name, "DT_STRING", "string_val: '" + value + "'");
    };
    const std::string graph = GraphOf(
        RandomMatrix("noise", 4) + Node("abort", "Abort", Attr("error_msg", "s: 'planned'")) +
        text("path", "/note.txt") + Node("write", "WriteFile", Inputs({"path", "path"})) +
        Node("read", "ReadFile", Inputs({"path"})));
    auto runtime = launchers->warm.Start(launch);
    Call(*runtime, 1, {.kind = CallKind::kNewSession});
    Call(*runtime, 2, {.kind = CallKind::kExtend, .session = CallId{1}, .graph = graph});
    return runtime;
  }

  static Response Call(Runtime& runtime, uint64_t number, Request request) {
    runtime.Send(RuntimeCall{.id = CallId{number}, .request = std::move(request)}, kLimit);
    const auto reply = runtime.Await(CallId{number}, kLimit);
    return reply ? reply->response : Fails(Code::kAborted);
  }
  static Response Fetch(Runtime& runtime, const std::string& name) {
    return Call(runtime, 3, {.kind = CallKind::kRun, .session = CallId{1}, .fetch_names = {name}});
  }
  static Status RunTarget(Runtime& runtime, const std::string& name) {
    return Call(runtime, 4, {.kind = CallKind::kRun, .session = CallId{1}, .targets = {name}})
        .status;
  }

  static inline std::unique_ptr<Launchers> launchers;
};

// The processes that this one has started, and that are still there.
size_t ChildCount() {
  size_t count = 0;
  for (const fs::path& thread : Children("/proc/self/task")) {
    std::ifstream children(thread / "children");
    count += std::distance(std::istream_iterator<int>(children), {});
  }
  return count;
}

TEST_F(WorkerPoolTest, LoadsTensorFlowOnceForEachEnvironment) {
  const auto first = Start();
  const size_t loaded = ChildCount();
  const auto second = Start();
  EXPECT_EQ(ChildCount(), loaded);
  Launch other;
  other.environment["TF_ANYTHING"] = "1";
  const auto third = Start(other);
  EXPECT_EQ(ChildCount(), loaded + 1);
}

TEST_F(WorkerPoolTest, EachWorkerDrawsItsOwnUnseededNumbers) {
  std::set<std::string> draws;
  for (int i = 0; i < 3; ++i) draws.emplace(Fetch(*Start(), "noise").outputs.at(0).bytes());
  EXPECT_EQ(draws.size(), 3);
}

TEST_F(WorkerPoolTest, EachWorkerHasItsOwnSandbox) {
  const ScratchFolder one;
  const ScratchFolder another;
  const auto writer = Start({.scratch = &one});
  ASSERT_OK(RunTarget(*writer, "write"));
  EXPECT_EQ(Fetch(*writer, "read").outputs.at(0).Strings().at(0), "/note.txt");
  EXPECT_EQ(Fetch(*Start({.scratch = &another}), "read").status.code, Code::kNotFound);
  EXPECT_FALSE(fs::exists("/note.txt"));
}

TEST_F(WorkerPoolTest, TellsACrashFromAKillAndGoesOn) {
  const auto crashed = Start();
  const auto frozen = Start();
  EXPECT_FALSE(RunTarget(*crashed, "abort").ok());
  EXPECT_FALSE(crashed->death().value().hung);
  EXPECT_NE(crashed->death().value().description.find("signal 6"), std::string::npos);
  EXPECT_NE(crashed->death().value().description.find("planned"), std::string::npos);
  frozen->Freeze(true);
  frozen->KillAsHung();
  EXPECT_TRUE(frozen->death().value().hung);
  ASSERT_OK(Fetch(*Start(), "noise").status);
}

TEST_F(WorkerPoolTest, SaysWhyALibraryDoesNotLoad) {
  const ScratchFolder folder;
  const fs::path library = folder.path() / "libtensorflow.so";
  WriteFile(library, std::string(100, 'x'), Overwrite::kRefuse);
  try {
    launchers->warm.Start({.tensorflow = library});
    FAIL() << "it loaded";
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find("invalid ELF header"), std::string::npos);
  }
}

}  // namespace
}  // namespace tfreplay
