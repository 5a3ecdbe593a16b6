#include "explain/laboratory.h"

#include "core/environment.h"
#include "core/switch_names.h"
#include "format/recording_writer.h"
#include "proto/config.pb.h"
#include "replay/local_request.h"

namespace tfreplay {
namespace {

constexpr ProcessId kProcess{1};

bool HasDied(const Outcome& outcome) {
  return outcome.unanswered && outcome.unanswered->verdict >= Verdict::kTimedOut;
}

const Outcome& FurthestFrom(const Outcome& other, const std::vector<Outcome>& runs) {
  const auto distance = [&](const Outcome& run) {
    const std::vector<Tensor>& outputs = run.response.outputs;
    double largest = EndDifferently(run, other) ? INFINITY : 0;
    for (size_t i = 0; i < std::min(outputs.size(), other.response.outputs.size()); ++i)
      largest =
          std::max(largest, DistanceBetween(outputs[i], other.response.outputs[i]).relative());
    return largest;
  };
  return runs.size() == 1 ? runs.front() : *std::ranges::max_element(runs, {}, distance);
}

}  // namespace

Tensor ResultOf(const Outcome& outcome) {
  return outcome.response.outputs.empty() ? Tensor() : outcome.response.outputs.front();
}

Environment Laboratory::environment() const {
  const ProcessBegin& recorded = call_.call().session->process;
  // A source that knows no version takes its settings from this environment.
  return SteeringPart(recorded.tensorflow_version.empty() ? CurrentEnvironment()
                                                          : recorded.environment);
}

std::string Laboratory::config() const {
  tf::ConfigProto proto;
  proto.ParseFromString(LocalConfig(call_.call().config()));
  // A node may keep a device that only the rest of its graph could give it.
  proto.set_allow_soft_placement(true);
  return proto.SerializeAsString();
}

Experiment Laboratory::Write(std::span<const Fragment> fragments, const std::string& file_name,
                             const Expected& expected, int runs) {
  Experiment experiment{folder_ / file_name};
  RecordingWriter writer(OutputFile::Create(experiment.file, Overwrite::kAllow));
  writer.Write(
      ProcessBegin{.process = kProcess,
                   .working_directory = "/",
                   .tensorflow_version = expected.version.empty()
                                             ? call_.call().session->process.tensorflow_version
                                             : expected.version,
                   .environment = environment()});
  uint64_t calls = 0;
  const auto add = [&](Request request, Response response) {
    const CallId id{++calls};
    writer.Write(CallBegin{id, kProcess, 0, 0, std::move(request)});
    writer.Write(CallEnd{id, 0, std::move(response)});
    return id;
  };
  const Response unknown{.known = Known::kNothing};
  const bool has_result = expected.outcome != nullptr && !expected.outcome->unanswered;
  const Response done = has_result ? Response{} : unknown;
  OpTable unwritten_ops(call_.recorded_ops());
  for (const Fragment& fragment : fragments) {
    std::string graph = fragment.graph.SerializeAsString();
    writer.Write(OpDefinitions{kProcess, unwritten_ops.TakeUsedBy(graph)});
    Request run = fragment.run;
    if (!call_.call().uses_tf32) run.switches[kTf32] = false;
    run.session = add({.kind = CallKind::kNewSession, .config = config()}, done);
    add({.kind = CallKind::kCreate, .session = run.session, .graph = std::move(graph)}, done);
    for (int i = 0; i < runs; ++i)
      experiment.calls.push_back(add(run, has_result ? expected.outcome->response : unknown));
    writer.Write(SessionDeleted{kProcess, run.session});
  }
  writer.Write(ProcessEnd{kProcess});
  writer.Write(ProgramEnd{});
  writer.Flush();
  return experiment;
}

std::vector<std::vector<Outcome>> Laboratory::RunEach(const Setup& setup,
                                                      std::span<const Fragment> fragments,
                                                      const std::string& file_name, int runs) {
  std::vector<std::vector<Outcome>> outcomes;
  // If a fragment crashes or hangs TensorFlow, those after it are run again in a new worker.
  while (outcomes.size() < fragments.size()) {
    const Experiment rest = Write(fragments.subspan(outcomes.size()), file_name, {}, runs);
    for (int i = 0; Outcome & outcome : RunTrial(rest, options_, setup)) {
      if (i++ % runs == 0) outcomes.emplace_back();
      if (HasDied(outcomes.back().emplace_back(std::move(outcome)))) break;
    }
  }
  return outcomes;
}

std::vector<Outcome> Laboratory::RunOn(const Setup& setup, std::span<const Fragment> fragments,
                                       const std::string& file_name) {
  std::vector<Outcome> outcomes;
  for (std::vector<Outcome>& runs : RunEach(setup, fragments, file_name, 1))
    outcomes.push_back(std::move(runs.front()));
  return outcomes;
}

std::vector<Both<Outcome>> Laboratory::Run(std::span<const Fragment> fragments) {
  fragments_run_ += fragments.size();
  const auto [own, base] =
      AtOnce([&] { return RunEach(options_.replay.setup, fragments, "own fragments", runs_); },
             [&] {
               return RunEach(options_.base,
                              fragments.first(sides_ == Sides::kBoth ? fragments.size() : 0),
                              "base fragments", runs_);
             });
  std::vector<Both<Outcome>> outcomes;
  for (size_t i = 0; i < own.size(); ++i) {
    const std::vector<Outcome>& theirs = base.empty() ? own[i] : base[i];
    const Outcome& furthest = FurthestFrom(theirs.front(), own[i]);
    outcomes.push_back({furthest, FurthestFrom(furthest, theirs)});
  }
  return outcomes;
}

}  // namespace tfreplay
