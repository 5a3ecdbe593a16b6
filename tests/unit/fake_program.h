// A recording that a test spells out call by call, and the fixture that replays it on a fake.
#pragma once

#include <gtest/gtest.h>

#include "fake_runtime.h"
#include "graphs.h"
#include "replay/probe.h"

namespace tfreplay {

// Just enough of each op's definition to tell what it reads and writes.
inline std::string FakeOps() {
  const auto op = [](const std::string& name, const std::string& rest) {
    return "op { name: '" + name + "' " + rest + " }";
  };
  const std::string in = " input_arg { name: 'x' type: DT_FLOAT }";
  const std::string out = " output_arg { name: 'y' type: DT_FLOAT }";
  const std::string reference = " { name: 'ref' type: DT_FLOAT is_ref: true }";
  const std::string handle = " { name: 'handle' type: DT_RESOURCE }";
  const std::string text = " output_arg { name: 'text' type: DT_STRING }";
  const std::string stateful = " is_stateful: true";
  const std::string seeds = " attr { name: 'seed' type: 'int' } attr { name: 'seed2' type: 'int' }";
  return Serialised<tf::OpList>(
      op("Placeholder", out) + op("Square", in + out) + op("HistogramSummary", in + text) +
      op("RandomUniform", out + seeds + stateful) + op("ReadFile", text + stateful) +
      op("VariableV2", "output_arg" + reference + stateful) +
      op("Assign", "input_arg" + reference + in + " output_arg" + reference) +
      op("AssignAdd", "input_arg" + reference + in + " output_arg" + reference) +
      op("FIFOQueueV2", "output_arg" + handle + stateful) +
      op("QueueEnqueueV2", "input_arg" + handle + in + stateful) +
      op("QueueDequeueV2", "input_arg" + handle + out + stateful));
}

inline std::string FakeGraph() {
  return GraphOf(
      Node("x", "Placeholder", "") + Node("plain", "Square", Inputs({"x"})) +
      Node("other", "Square", Inputs({"x"})) +
      Node("histogram", "HistogramSummary", Inputs({"x"})) + Node("noise", "RandomUniform", "") +
      Node("file", "ReadFile", "") + Node("weight", "VariableV2", FloatAttr("dtype")) +
      Node("read", "Square", Inputs({"weight"})) +
      Node("step", "AssignAdd", Inputs({"weight", "x"})) +
      Node("set", "Assign", Inputs({"weight", "x"})) +
      Node("randomise", "Assign", Inputs({"weight", "noise"})) + Node("queue", "FIFOQueueV2", "") +
      Node("push_noise", "QueueEnqueueV2", Inputs({"queue", "noise"})) +
      Node("pop", "QueueDequeueV2", Inputs({"queue"})));
}

inline Response Gives(float value) { return {.outputs = {Floats({value})}}; }
inline Response Fails(Code code) { return {{code, "planned"}}; }

// One process with one Session on FakeGraph, which calls 1 and 2 make.
class FakeProgram final : public Recording {
 public:
  static constexpr ProcessId kProcess{1};
  static constexpr CallId kSession{1};

  FakeProgram() {
    Add(ProcessBegin{.process = kProcess, .tensorflow_version = "2.98.0"});
    Add(OpDefinitions{kProcess, FakeOps()});
    End(Begin({.kind = CallKind::kNewSession}), {});
    End(Begin({.kind = CallKind::kCreate, .session = kSession, .graph = FakeGraph()}), {});
  }

  void Add(Event event) { events_.push_back(std::move(event)); }

  CallId Begin(Request request) {
    Add(CallBegin{CallId{++calls_}, kProcess, 0, ++time_ns_, std::move(request)});
    return CallId{calls_};
  }
  // A name that starts with ^ is run, and not fetched.
  CallId BeginRun(const std::string& name) {
    Request run{.kind = CallKind::kRun, .session = kSession};
    name.starts_with('^') ? run.targets.push_back(name.substr(1)) : run.fetch_names.push_back(name);
    return Begin(std::move(run));
  }
  void End(CallId call, Response response) { Add(CallEnd{call, ++time_ns_, std::move(response)}); }
  CallId Run(const std::string& name, Response response) {
    const CallId call = BeginRun(name);
    End(call, std::move(response));
    return call;
  }

  [[nodiscard]] SourceKind kind() const override { return SourceKind::kRecording; }
  std::optional<Event> Next() override {
    return next_ < events_.size() ? std::optional(events_[next_++]) : std::nullopt;
  }
  void Rewind(TensorValues /*values*/) override { next_ = 0; }

 private:
  std::vector<Event> events_;
  size_t next_ = 0;
  uint64_t calls_ = 0;
  int64_t time_ns_ = 0;
};

// "diverged result-differs": the verdict, and then each finding's code.
inline std::string Gist(const ReplayResult& result) {
  std::string gist(VerdictName(result.verdict));
  for (const Finding& finding : result.findings)
    gist.append(" ").append(FindingCodeName(finding.code));
  return gist;
}

class FakeReplayTest : public testing::Test {
 protected:
  FakeReplayTest() { fake_.info.op_list = FakeOps(); }

  // A call that gave `recorded` in the program, and gives `replayed` on the fake.
  CallId Run(const std::string& name, const Response& recorded, const Response& replayed) {
    const CallId call = program_.Run(name, recorded);
    fake_.script[call].reply.response = replayed;
    return call;
  }
  CallId Run(const std::string& name, const Response& both) { return Run(name, both, both); }

  std::string Replayed() {
    result_ = Replay(program_, options_, fake_, nullptr);
    return Gist(result_);
  }

  FakeProgram program_;
  FakeLauncher fake_;
  ReplayOptions options_;
  ReplayResult result_;
};

}  // namespace tfreplay
