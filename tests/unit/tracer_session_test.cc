// On the real TensorFlow that $TFREPLAY_TF names.
#include "tfreplay/tracer_session.h"

#include <nlohmann/json.hpp>

#include <map>
#include <set>
#include <thread>
#include <variant>
#include "base/scratch_folder.h"
#include "core/proto_fields.h"
#include "graphs.h"
#include "proto/config.pb.h"
#include "runtime/settings.h"
#include "tfreplay/recording.h"
#include "tfreplay/session_factory.h"

namespace tfreplay {
namespace {

using Names = std::set<std::string>;

std::string TracedGraph() {
  return GraphOf(Node("x", "Placeholder", FloatAttr("dtype")) +
                 Node("square", "Square", Inputs({"x"}) + FloatAttr()) +
                 Node("minus", "Neg", Inputs({"x"}) + FloatAttr()));
}

Names FilesIn(const fs::path& folder) {
  Names names;
  for (const auto& file : fs::directory_iterator(folder)) names.insert(file.path().filename());
  return names;
}

// The nodes of the test's graph that a trace has.
Names NodesIn(const fs::path& path) {
  Names nodes;
  const auto trace = nlohmann::json::parse(ReadFile(path));
  for (const auto& event : trace.at("traceEvents")) {
    const std::string node = event.at("cat") == "Op" ? event.at("args").at("name") : "_";
    // TensorFlow 1's profiler adds its own notes on the host's threads, which name no op.
    if (!node.starts_with('_') && event.at("args").at("op") != "unknown") nodes.insert(node);
  }
  return nodes;
}

float Fetch(Session& session, const std::string& node) {
  std::vector<Tensor> outputs;
  const Status status = session.Run({{"x", Floats({3})}}, {node}, {}, &outputs);
  EXPECT_TRUE(status.ok()) << status.ToString();
  return status.ok() ? outputs.at(0).Values<float>().at(0) : 0;
}

class TracerSessionTest : public testing::Test {
 protected:
  void Open(TracerOptions options) {
    options.output_directory = folder_;
    options.warn = [this](const std::string& text) { warnings_.push_back(text); };
    ASSERT_OK(TracerSession::New({}, options, &session_));
    ASSERT_OK(session_->Create(TracedGraph()));
  }

  ScratchFolder scratch_;
  fs::path folder_ = scratch_.path() / "nested/folders";
  std::vector<std::string> warnings_;
  std::unique_ptr<Session> session_;
};

TEST_F(TracerSessionTest, KeepsTheLatestRunInANewFolder) {
  Open({.output_file_name = "steps"});
  EXPECT_EQ(Fetch(*session_, "square"), 9);
  EXPECT_EQ(Fetch(*session_, "minus"), -3);
  EXPECT_EQ(FilesIn(folder_), Names{"steps.json"});
  EXPECT_EQ(NodesIn(folder_ / "steps.json"), Names{"minus"});
  EXPECT_TRUE(warnings_.empty());
}

TEST_F(TracerSessionTest, EachTimeWarnsAndOverwritesNothingFromAnyThread) {
  Open({.each_time = true});
  ASSERT_EQ(warnings_.size(), 1);
  EXPECT_NE(warnings_[0].find("disk"), std::string::npos);
  WriteFile(folder_ / "timeline_1.json", "earlier", Overwrite::kRefuse);
  {
    std::vector<std::jthread> threads;
    while (threads.size() < 4)
      threads.emplace_back([&] {
        for (int i = 0; i < 10; ++i) EXPECT_EQ(Fetch(*session_, "square"), 9);
      });
  }
  EXPECT_EQ(FilesIn(folder_).size(), 41);
  EXPECT_EQ(ReadFile(folder_ / "timeline_1.json"), "earlier");
  for (int number = 0; number <= 40; number += number == 0 ? 2 : 1)
    EXPECT_EQ(NodesIn(folder_ / ("timeline_" + std::to_string(number) + ".json")), Names{"square"});
}

TEST_F(TracerSessionTest, KeepsTheCallersOptionsButRefusesAnotherTraceLevel) {
  constexpr uint32_t kStepStats = 1, kPartitionGraphs = 3;
  Open({});
  std::string metadata;
  const auto run = [&](const std::string& options) {
    return session_->Run(Serialised<tf::RunOptions>(options), {{"x", Floats({3})}}, {"square"}, {},
                         nullptr, &metadata);
  };
  EXPECT_EQ(run("trace_level: 1").code, Code::kInvalidArgument);
  EXPECT_EQ(FilesIn(folder_), Names{});
  ASSERT_OK(run("trace_level: 3"));
  EXPECT_EQ(BytesField(metadata, kPartitionGraphs), "");
  ASSERT_OK(run("output_partition_graphs: true"));
  EXPECT_NE(BytesField(metadata, kPartitionGraphs), "");
  EXPECT_NE(BytesField(metadata, kStepStats), "");
}

TEST_F(TracerSessionTest, TracesCallables) {
  Open({});
  CallableHandle callable;
  EXPECT_EQ(session_
                ->MakeCallable(Serialised<tf::CallableOptions>(
                                   R"(fetch: "minus" feed: "x" run_options: "\010\001")"),
                               &callable)
                .code,
            Code::kInvalidArgument);
  ASSERT_OK(session_->MakeCallable(Serialised<tf::CallableOptions>("fetch: 'minus' feed: 'x'"),
                                   &callable));
  std::vector<Tensor> outputs;
  ASSERT_OK(session_->RunCallable(callable, {Floats({2})}, &outputs));
  EXPECT_EQ(outputs.at(0).Values<float>().at(0), -2);
  EXPECT_EQ(NodesIn(folder_ / "timeline.json"), Names{"minus"});
  ASSERT_OK(session_->ReleaseCallable(callable));
}

TEST_F(TracerSessionTest, RefusesAFolderThatIsAFile) {
  const fs::path file = scratch_.path() / "file";
  WriteFile(file, "", Overwrite::kRefuse);
  for (const TracerOptions& options : {TracerOptions{.output_directory = file},
                                       {.output_directory = file / "below"},
                                       {.output_file_name = "../up"}}) {
    EXPECT_EQ(TracerSession::New({}, options, &session_).code, Code::kInvalidArgument);
    EXPECT_EQ(session_, nullptr);
  }
}

TEST_F(TracerSessionTest, ATraceThatCannotBeWrittenCostsNoResult) {
  Open({});
  fs::remove(folder_);
  EXPECT_EQ(Fetch(*session_, "square"), 9);
  EXPECT_EQ(Fetch(*session_, "square"), 9);
  ASSERT_EQ(warnings_.size(), 1);
  EXPECT_NE(warnings_[0].find("timeline.json"), std::string::npos);
}

class SessionFactoryTest : public testing::Test {
 protected:
  SessionFactoryTest() {
    fs::create_directory(scratch_.path() / "below");
    fs::current_path(scratch_.path() / "below");
  }
  ~SessionFactoryTest() override {
    fs::current_path(first_folder_);
    for (const char* name : {"TFREPLAY_THREADS", "TFREPLAY_DUMP_TIMELINE"}) unsetenv(name);
  }

  void Configure(const std::string& toml) {
    WriteFile(scratch_.path() / "tfreplay.toml", toml, Overwrite::kAllow);
  }

  // The settings that the session's TensorFlow was given.
  Settings::Values Make(SessionOptions options, const SessionSettings& settings = {}) {
    options.record_to = scratch_.path() / "run.tfreplay";
    options.overwrite_recording = true;
    session_.reset();
    EXPECT_EQ(MakeSession(options, settings, &session_).message, "");
    const auto recording = Recording::Open(options.record_to);
    while (const auto event = recording->Next()) {
      if (const auto* call = std::get_if<CallBegin>(&*event))
        return Settings::Describe(call->request.config, {});
    }
    return {};
  }

  bool IsTracing() { return dynamic_cast<TracerSession*>(session_.get()) != nullptr; }

  fs::path first_folder_ = fs::current_path();
  ScratchFolder scratch_;
  std::unique_ptr<Session> session_;
};

TEST_F(SessionFactoryTest, ArgumentsWinOverTheEnvironmentAndThatOverTheFile) {
  EXPECT_EQ(Make({}), Settings::Values{});
  EXPECT_FALSE(IsTracing());

  Configure(
      "\xef\xbb\xbf# As Notepad saves it.\r\nthreads = 2\r\ninter_threads = 3\r\ndump_timeline = "
      "true\r\noutput_directory = 'traces'\r\noutput_file_name = \"é\"\r\neach_time = true\r\n");
  EXPECT_EQ(Make({}), (Settings::Values{{"threads", "2"}, {"inter_threads", "3"}}));
  ASSERT_OK(session_->Create(TracedGraph()));
  Fetch(*session_, "square");
  EXPECT_EQ(FilesIn(scratch_.path() / "traces"), Names{"é_0.json"});

  setenv("TFREPLAY_THREADS", "4", 1);
  setenv("TFREPLAY_DUMP_TIMELINE", "False", 1);
  EXPECT_EQ(Make({}).at("threads"), "4");
  EXPECT_FALSE(IsTracing());

  EXPECT_EQ(Make({.config = Serialised<tf::ConfigProto>("intra_op_parallelism_threads: 5")})
                .at("threads"),
            "5");
  EXPECT_EQ(Make({}, {.threads = 6, .dump_timeline = true, .each_time = false}).at("threads"), "6");
  EXPECT_TRUE(IsTracing());
}

TEST_F(SessionFactoryTest, NamesABadSetting) {
  for (const auto& [toml, message] : std::map<std::string, std::string>{
           {"\nthread = 1", "line 2: thread is not a setting; did you mean threads?"},
           {"threads = 'two'", "line 1: threads must be a whole number"},
           {"each_time = 1", "each_time must be true or false"},
           {"threads = -7", "threads=-7"},
           {"threads 1", "tfreplay.toml, line 1"}}) {
    Configure(toml);
    const Status status = MakeSession({}, {}, &session_);
    EXPECT_EQ(status.code, Code::kInvalidArgument);
    EXPECT_NE(status.message.find(message), std::string::npos) << status.message;
  }
  setenv("TFREPLAY_THREADS", "many", 1);
  EXPECT_NE(MakeSession({}, {}, &session_).message.find("TFREPLAY_THREADS=many"),
            std::string::npos);
}

TEST_F(SessionFactoryTest, ResettingTheDefaultClosesTheOldOne) {
  std::shared_ptr<Session> first, again, second;
  ASSERT_OK(GetDefaultSession(&first));
  ASSERT_OK(first->Create(TracedGraph()));
  EXPECT_FALSE(ResetDefaultSession({}, {.threads = -7}).ok());
  ASSERT_OK(GetDefaultSession(&again));
  EXPECT_EQ(first, again);
  EXPECT_EQ(Fetch(*first, "square"), 9);

  ASSERT_OK(ResetDefaultSession({}, {}, &second));
  EXPECT_EQ(first->ListDevices(nullptr).code, Code::kCancelled);
  ASSERT_OK(GetDefaultSession(&again));
  EXPECT_EQ(second, again);
  ASSERT_OK(second->ListDevices(nullptr));
  ASSERT_OK(second->Close());
}

}  // namespace
}  // namespace tfreplay
