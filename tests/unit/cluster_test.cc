// On the real TensorFlow that $TFREPLAY_TF names.
#include "tfreplay/cluster.h"

#include <unistd.h>

#include <future>
#include <thread>

#include <algorithm>
#include "base/text.h"
#include "graphs.h"
#include "proto/config.pb.h"
#include "proto/run_metadata.pb.h"
#include "runtime/machine.h"

namespace tfreplay {
namespace {

using CostNode = tf::CostGraphDef::Node;

std::string Float(const std::string& name, const std::string& value) {
  return Constant(name, "DT_FLOAT", "float_val: " + value);
}

// `count` starts at `start` and goes up by one in each run of `next`.
std::string Counter(const std::string& start = "0") {
  return Node("count", "VariableV2", FloatAttr("dtype") + Attr("shape", "shape {}")) +
         Float("start", start) + Float("one", "1") +
         Node("init", "Assign", Inputs({"count", "start"}) + FloatAttr()) +
         Node("next", "AssignAdd", Inputs({"count", "one"}) + FloatAttr());
}

ClusterItem CounterItem(const std::string& more = "") {
  return {.graph = GraphOf(Counter() + more),
          .main = {.fetches = {"next"}},
          .init = {{.targets = {"init"}}}};
}

// `take` dequeues what `put` enqueues from `source`.
std::string Queue(const std::string& source) {
  const std::string floats = "list { type: DT_FLOAT }";
  return Node("queue", "FIFOQueueV2", Attr("component_types", floats) + Attr("capacity", "i: 2")) +
         Node("put", "QueueEnqueueV2", Inputs({"queue", source}) + Attr("Tcomponents", floats)) +
         Node("take", "QueueDequeueV2", Inputs({"queue"}) + Attr("component_types", floats)) +
         Node("close", "QueueCloseV2", Inputs({"queue"})) +
         Node("cancel", "QueueCloseV2",
              Inputs({"queue"}) + Attr("cancel_pending_enqueues", "b: true"));
}

ClusterItem QueueItem(const std::string& source, const std::string& more) {
  ClusterItem item = CounterItem(Queue(source) + more);
  item.main = {.fetches = {"take"}};
  item.queue_runners = {{"queue", {"put"}, "close", "cancel"}};
  return item;
}

std::string EndlessLoop() {
  const std::string bools = Attr("T", "type: DT_BOOL");
  return Node("flag", "Placeholder", Attr("dtype", "type: DT_BOOL")) +
         Node("enter", "Enter", Inputs({"flag"}) + bools + Attr("frame_name", "s: 'loop'")) +
         Node("merge", "Merge", Inputs({"enter", "again"}) + bools + Attr("N", "i: 2")) +
         Node("condition", "LoopCond", Inputs({"merge"})) +
         Node("switch", "Switch", Inputs({"merge", "condition"}) + bools) +
         Node("body", "Identity", Inputs({"switch:1"}) + bools) +
         Node("again", "NextIteration", Inputs({"body"}) + bools) +
         Node("loop", "Exit", Inputs({"switch"}) + bools);
}

// 5 trillion operations in one kernel, which nothing can cancel.
std::string HugeProduct() {
  return RandomMatrix("huge", 14000) +
         Node("product", "MatMul", Inputs({"huge", "huge"}) + FloatAttr());
}

float RunOnce(Cluster& cluster) {
  ClusterRun run;
  const Status status = cluster.Run(&run);
  EXPECT_TRUE(status.ok()) << status.ToString();
  return status.ok() ? run.outputs.at(0).Values<float>().at(0) : -1;
}

// Checks its ids and edges.
std::map<std::string, CostNode> CostNodes(const std::string& run_metadata) {
  tf::RunMetadata metadata;
  EXPECT_TRUE(metadata.ParseFromString(run_metadata));
  std::map<int, CostNode> by_id;
  std::map<std::string, CostNode> by_name;
  for (const CostNode& node : metadata.cost_graph().node()) {
    EXPECT_TRUE(by_id.emplace(node.id(), node).second) << node.name();
    EXPECT_TRUE(by_name.emplace(node.name(), node).second) << node.name();
  }
  for (const auto& [id, node] : by_id) {
    for (const auto& edge : node.input_info())
      EXPECT_LT(edge.preceding_port(), by_id.at(edge.preceding_node()).output_info_size());
    for (const int control : node.control_input()) EXPECT_TRUE(by_id.contains(control));
  }
  return by_name;
}

int64_t CpuPeak(Cluster& cluster) {
  std::map<std::string, int64_t> peaks;
  EXPECT_TRUE(cluster.PeakMemory(&peaks).ok());
  return peaks.at("/job:localhost/replica:0/task:0/device:CPU:0");
}

TEST(ClusterTest, ReportsEachDeviceOnce) {
  // Old versions list XLA's devices unasked, and later ones with this flag.
  ClusterOptions options{.cpu_cores = 1, .gpus = 0};
  Cluster probe;
  ASSERT_OK(probe.Provision());
  if (probe.tensorflow_version().starts_with("2."))
    options.setup.settings["env.TF_XLA_FLAGS"] = "--tf_xla_enable_xla_devices";
  std::vector<DeviceProperties> devices;
  ASSERT_OK(Cluster(options).Provision(&devices));
  ASSERT_EQ(devices.size(), 1);
  const DeviceProperties& cpu = devices[0];
  EXPECT_EQ(cpu.type, "CPU");
  EXPECT_NE(cpu.model, "");
  EXPECT_EQ(cpu.cores, 1);
  EXPECT_GT(cpu.frequency_mhz, 100);
  EXPECT_GT(cpu.l1_cache_bytes, 0);
  EXPECT_GT(cpu.l2_cache_bytes, cpu.l1_cache_bytes);
  EXPECT_GT(cpu.memory_limit_bytes, 256 << 20);
  EXPECT_LE(cpu.memory_limit_bytes, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

TEST(ClusterTest, RefusesWhatItCannotDo) {
  EXPECT_NE(Cluster({.gpus = 99}).Provision().message.find("gpus=99"), std::string::npos);
  EXPECT_EQ(Cluster({.timeout_seconds = 0}).Provision().code, Code::kInvalidArgument);
  Cluster cluster;
  EXPECT_EQ(cluster.Run(nullptr).code, Code::kFailedPrecondition);
  EXPECT_EQ(cluster.PeakMemory(nullptr).code, Code::kFailedPrecondition);
  EXPECT_FALSE(cluster.Initialize({.graph = "no graph"}).ok());
  ClusterItem misspelt = CounterItem();
  misspelt.main.fetches = {"nxt"};
  for (int i = 0; i < 2; ++i) EXPECT_FALSE(cluster.Initialize(misspelt).ok());
  ASSERT_OK(cluster.Initialize(CounterItem()));
  EXPECT_EQ(cluster.Time({.runs = 0}, nullptr).code, Code::kInvalidArgument);
  EXPECT_FALSE(cluster.Run({.fetches = {"missing"}}, nullptr).ok());
  EXPECT_EQ(RunOnce(cluster), 2);
  ASSERT_OK(cluster.Shutdown());
  EXPECT_EQ(cluster.Run(nullptr).code, Code::kFailedPrecondition);
}

TEST(ClusterTest, InitialisesOnceAndWarmsUpAndStartsAfreshForANewGraph) {
  Cluster cluster({.warmup_runs = 3});
  ClusterItem item = CounterItem();
  ASSERT_OK(cluster.Initialize(item));
  EXPECT_EQ(RunOnce(cluster), 4);

  // The same content in other bytes.
  item.graph =
      Serialised<tf::GraphDef>("versions { producer: 38 }") + Serialised<tf::GraphDef>(Counter());
  ASSERT_NE(item.graph, CounterItem().graph);
  ASSERT_OK(cluster.Initialize(item));
  EXPECT_EQ(RunOnce(cluster), 5);

  item = CounterItem(Float("other", "7"));
  ASSERT_OK(cluster.Initialize(item));
  EXPECT_EQ(RunOnce(cluster), 4);

  item.graph = GraphOf(Counter("1"));
  item.init.clear();
  EXPECT_EQ(cluster.Initialize(item).code, Code::kFailedPrecondition) << "a variable survived";
}

TEST(ClusterTest, TimesRunsOnSeveralThreads) {
  Cluster cluster({.warmup_runs = 0});
  ClusterItem item =
      CounterItem(Node("locked", "AssignAdd",
                       Inputs({"count", "one"}) + FloatAttr() + Attr("use_locking", "b: true")));
  item.main = {.targets = {"locked"}};
  ASSERT_OK(cluster.Initialize(item));
  ClusterRun run;
  ASSERT_OK(cluster.Time({.runs = 10, .threads = 3}, &run));
  EXPECT_EQ(run.run_ns.size(), 30);
  EXPECT_GE(run.duration_ns, std::ranges::max(run.run_ns));
  EXPECT_EQ(run.run_metadata, "");
  ASSERT_OK(cluster.Time({.runs = 10, .seconds = 0}, &run));
  ASSERT_OK(cluster.Run({.fetches = {"count"}}, &run));
  EXPECT_EQ(run.outputs.at(0).Values<float>().at(0), 31);
}

TEST(ClusterTest, InitStepsGetTheirExtraTime) {
  const std::string types =
      Attr("output_types", "list { type: DT_FLOAT }") + Attr("output_shapes", "list { shape {} }");
  ClusterItem item =
      CounterItem(Node("data", "TensorDataset",
                       Inputs({"one"}) + Attr("Toutput_types", "list { type: DT_FLOAT }") +
                           Attr("output_shapes", "list { shape {} }")) +
                  Constant("micros", "DT_INT64", "int64_val: 3000000") +
                  Node("slow", "ExperimentalSleepDataset", Inputs({"data", "micros"}) + types) +
                  Node("wait", "DatasetToSingleElement", Inputs({"slow"}) + types));
  item.init.push_back({.targets = {"wait"}});
  Cluster cluster({.timeout_seconds = 2, .warmup_runs = 0});
  EXPECT_EQ(cluster.Initialize(item).code, Code::kDeadlineExceeded);
  item.expected_init_seconds = 60;
  ASSERT_OK(cluster.Initialize(item));
}

TEST(ClusterTest, MergesTheCostsOfMainAndQueueAndInitRuns) {
  // `shared` has one row in the init step and three in the main one.
  // A queue would hold the variable's own buffer, so it gets a copy.
  ClusterItem item = QueueItem(
      "copy",
      Node("copy", "Abs", Inputs({"next"}) + FloatAttr()) + RandomMatrix("noise", 100) +
          Node("weights", "VariableV2", FloatAttr("dtype") + Attr("shape", "shape {}")) +
          Node("fill", "Assign",
               Inputs({"weights", "noise"}) + FloatAttr() + Attr("validate_shape", "b: false")) +
          Node("x", "Placeholder", FloatAttr("dtype")) +
          Node("shared", "Exp", Inputs({"x"}) + FloatAttr()) +
          Node("sum", "Add", Inputs({"shared", "take"}) + FloatAttr()));
  item.init.push_back({{{"x", Floats({1})}}, {"shared"}, {"fill"}});
  item.main = {{{"x", Floats({0, 0, 0})}}, {"sum"}};
  Cluster cluster({.warmup_runs = 2});
  ASSERT_OK(cluster.Initialize(item));
  ClusterRun run;
  ASSERT_OK(cluster.Run(&run));
  EXPECT_EQ(run.outputs.at(0).Values<float>(), std::vector<float>(3, 4));

  const auto nodes = CostNodes(run.run_metadata);
  EXPECT_EQ(nodes.at("shared").output_info(0).size(), 12);
  for (const char* timed : {"shared", "take", "put", "next"})
    EXPECT_GT(nodes.at(timed).compute_cost(), 0) << timed;
  EXPECT_EQ(nodes.at("noise").compute_cost(), 0);
  EXPECT_EQ(nodes.at("noise").output_info(0).size(), 40000);
  EXPECT_EQ(nodes.at("put").input_info(0).preceding_node(), nodes.at("queue").id());
  EXPECT_EQ(nodes.at("fill").input_info(1).preceding_node(), nodes.at("noise").id());
  ASSERT_OK(cluster.Shutdown());
}

TEST(ClusterTest, ItsCostGraphHasTheNodesAndSizesOfTensorFlowsOwn) {
  const std::string graph =
      GraphOf(RandomMatrix("a", 30) + Node("b", "MatMul", Inputs({"a", "a"}) + FloatAttr()) +
              Node("c", "Sub", Inputs({"b", "a"}) + FloatAttr()));
  std::unique_ptr<Session> session;
  ASSERT_OK(Session::New(
      {.config = Serialised<tf::ConfigProto>("graph_options { build_cost_model: 1 }")}, &session));
  ASSERT_OK(session->Create(graph));
  std::string metadata;
  ASSERT_OK(session->Run("", {}, {"c"}, {}, nullptr, &metadata));
  const auto theirs = CostNodes(metadata);

  Cluster cluster;
  ASSERT_OK(cluster.Initialize({graph, {.fetches = {"c"}}}));
  ClusterRun run;
  ASSERT_OK(cluster.Run(&run));
  const auto ours = CostNodes(run.run_metadata);
  for (const char* name : {"a/size", "a", "b", "c"}) {
    EXPECT_EQ(ours.at(name).device(), theirs.at(name).device());
    EXPECT_EQ(ours.at(name).input_info_size(), theirs.at(name).input_info_size());
  }
  for (const char* name : {"a", "b", "c"})
    EXPECT_EQ(ours.at(name).output_info(0).size(), theirs.at(name).output_info(0).size());
  // Some versions give a constant no size. It is two int32s.
  EXPECT_EQ(ours.at("a/size").output_info(0).size(), 8);
}

TEST(ClusterTest, AnInputThatEndsClosesItsQueue) {
  const std::string ints = Attr("T", "type: DT_INT32");
  ClusterItem item = QueueItem(
      "number",
      Node("epoch", "VariableV2", Attr("dtype", "type: DT_INT32") + Attr("shape", "shape {}")) +
          Constant("zero", "DT_INT32", "int_val: 0") +
          Node("reset", "Assign", Inputs({"epoch", "zero"}) + ints) +
          Node("up", "CountUpTo", Inputs({"epoch"}) + ints + Attr("limit", "i: 3")) +
          Node("number", "Cast",
               Inputs({"up"}) + Attr("SrcT", "type: DT_INT32") + FloatAttr("DstT")));
  item.init = {{.targets = {"reset"}}};
  Cluster cluster({.warmup_runs = 0});
  ASSERT_OK(cluster.Initialize(item));
  for (const float expected : {0, 1, 2}) EXPECT_EQ(RunOnce(cluster), expected);
  EXPECT_EQ(cluster.Run(nullptr).code, Code::kOutOfRange);
  ASSERT_OK(cluster.Shutdown());
}

TEST(ClusterTest, AQueueRunnersErrorEndsTheRunThatWaitsForIt) {
  const ClusterItem item = QueueItem(
      "checked",
      Float("nan", "nan") + Node("checked", "CheckNumerics",
                                 Inputs({"nan"}) + FloatAttr() + Attr("message", "s: 'planned'")));
  Cluster cluster({.warmup_runs = 0});
  ASSERT_OK(cluster.Initialize(item));
  for (const Status& status : {cluster.Run(nullptr), cluster.Shutdown()}) {
    EXPECT_EQ(status.code, Code::kInvalidArgument);
    EXPECT_NE(status.message.find("put failed"), std::string::npos);
    EXPECT_NE(status.message.find("planned"), std::string::npos);
  }
}

TEST(ClusterTest, RunnersNeverTakeTheProfilerAndStandStillWhenFrozen) {
  // Eight traced runs start at once, of which hardware traces would fail all but one.
  ClusterItem item = QueueItem("next", "");
  item.queue_runners[0].enqueue_ops.assign(8, "next");
  Cluster cluster({.warmup_runs = 0});
  ASSERT_OK(cluster.Initialize(item));
  ASSERT_OK(cluster.Run({.fetches = {"count"}}, nullptr));
  std::string state;
  cluster.WhileFrozen([&] {
    for (const auto& thread : fs::directory_iterator("/proc/self/task")) {
      for (const std::string& child : Split(KernelFile(thread.path() / "children"), ' ')) {
        for (int i = 0; i < 1000 && !state.starts_with('T'); ++i, usleep(10'000))
          state = FirstValue(KernelFile("/proc/" + child + "/status"), "State");
      }
    }
  });
  EXPECT_EQ(state, "T (stopped)");
  ASSERT_OK(cluster.Shutdown());
}

TEST(ClusterTest, ShutsDownARunnerThatCannotBeCancelled) {
  Cluster cluster({.warmup_runs = 0, .close_timeout_seconds = 0.5});
  ASSERT_OK(cluster.Initialize(QueueItem(
      "endless",
      RandomMatrix("matrix", 6000) + Node("endless", "Svd", Inputs({"matrix"}) + FloatAttr()))));
  // Nothing comes from the runner, so by this run's end it is surely inside its kernel.
  ASSERT_OK(cluster.Run({.fetches = {"count"}}, nullptr));
  auto closing = std::async(std::launch::async, [&] { return cluster.Shutdown(); });
  ASSERT_EQ(closing.wait_for(std::chrono::seconds(20)), std::future_status::ready);
  ASSERT_OK(closing.get());
}

TEST(ClusterTest, ATimeoutStopsAnyWorkAndTheClusterGoesOn) {
  Cluster cluster({.timeout_seconds = 1.5, .cpu_cores = 1, .warmup_runs = 0});
  ClusterItem item = CounterItem(Queue("one") + EndlessLoop() + HugeProduct());
  item.expected_init_seconds = 60;
  ASSERT_OK(cluster.Initialize(item));
  const NamedTensors forever = {{"flag", Tensor::FromValues<uint8_t>(DType::kBool, {}, {1})}};
  for (const ClusterStep& step :
       {ClusterStep{{}, {"take"}}, {forever, {"loop"}}, {{}, {"product"}}}) {
    EXPECT_EQ(cluster.Run(step, nullptr).code, Code::kDeadlineExceeded) << step.fetches[0];
    // No work can go on without a process.
    for (const auto& thread : fs::directory_iterator("/proc/self/task"))
      EXPECT_EQ(KernelFile(thread.path() / "children"), "");
    EXPECT_EQ(RunOnce(cluster), 1);
  }
}

TEST(ClusterTest, SeveralExistAtOnce) {
  const auto count_to = [](int last) {
    Cluster cluster({.cpu_cores = last, .warmup_runs = last - 1});
    return cluster.Initialize(CounterItem()).ok() ? RunOnce(cluster) : -1;
  };
  Cluster idle;
  ASSERT_OK(idle.Initialize(CounterItem()));
  auto first = std::async(std::launch::async, count_to, 1);
  EXPECT_EQ(count_to(5), 5);
  EXPECT_EQ(first.get(), 1);
  EXPECT_EQ(RunOnce(idle), 2);
}

TEST(ClusterTest, PeakMemoryIsThatOfTheLiveTensors) {
  constexpr double kMatrix = 4e6, kScalars = 2e4;
  // The variable takes over `start`. Then `a` and `b` are both alive, and their sum replaces one.
  const std::string graph = GraphOf(
      RandomMatrix("start", 1000) +
      Node("weights", "VariableV2", FloatAttr("dtype") + Attr("shape", "shape {}")) +
      Node("init", "Assign",
           Inputs({"weights", "start"}) + FloatAttr() + Attr("validate_shape", "b: false")) +
      RandomMatrix("a", 1000) + RandomMatrix("b", 1000) +
      Node("sum", "Sub", Inputs({"a", "b"}) + FloatAttr()) + RandomMatrix("small", 500));
  for (const char* onednn : {"on", "off"}) {
    Cluster cluster({.setup = {.settings = {{"onednn", onednn}}}, .warmup_runs = 0});
    cluster.EnablePeakMemory(true);
    ASSERT_OK(cluster.Initialize({graph, {.fetches = {"sum"}}, {{.targets = {"init"}}}}));
    // An executor lets go of a run's last tensors a moment after the run has returned.
    const auto clear_when_idle = [&] {
      for (int tries = 0; tries < 200; ++tries) {
        cluster.ClearPeakMemory();
        if (CpuPeak(cluster) < kMatrix + kScalars) return;
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }
    };
    clear_when_idle();
    EXPECT_NEAR(CpuPeak(cluster), kMatrix, kScalars);
    ASSERT_OK(cluster.Run(nullptr));
    EXPECT_NEAR(CpuPeak(cluster), 3 * kMatrix, kScalars);
    ASSERT_OK(cluster.Run({.fetches = {"small"}}, nullptr));
    EXPECT_NEAR(CpuPeak(cluster), 3 * kMatrix, kScalars);
    clear_when_idle();
    ASSERT_OK(cluster.Run({.fetches = {"small"}}, nullptr));
    EXPECT_NEAR(CpuPeak(cluster), 1.25 * kMatrix, kScalars);
    cluster.EnablePeakMemory(false);
    EXPECT_EQ(cluster.PeakMemory(nullptr).code, Code::kFailedPrecondition);
  }
}

}  // namespace
}  // namespace tfreplay
