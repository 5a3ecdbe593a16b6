#include "explain/laboratory.h"

#include "core/environment.h"
#include "format/recording_writer.h"
#include "proto/config.pb.h"
#include "replay/local_request.h"

namespace tfreplay {
namespace {

constexpr ProcessId kProcess{1};

bool HasDied(const Outcome& outcome) {
  return outcome.unanswered && outcome.unanswered->verdict >= Verdict::kTimedOut;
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
                             const Expected& expected) {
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
    run.session = add({.kind = CallKind::kNewSession, .config = config()}, done);
    add({.kind = CallKind::kCreate, .session = run.session, .graph = std::move(graph)}, done);
    experiment.calls.push_back(add(run, has_result ? expected.outcome->response : unknown));
    writer.Write(SessionDeleted{kProcess, run.session});
  }
  writer.Write(ProcessEnd{kProcess});
  writer.Write(ProgramEnd{});
  writer.Flush();
  return experiment;
}

std::vector<Outcome> Laboratory::RunOn(const Setup& setup, std::span<const Fragment> fragments,
                                       const std::string& file_name) {
  std::vector<Outcome> outcomes;
  // If a fragment crashes or hangs TensorFlow, those after it are run again in a new worker.
  while (outcomes.size() < fragments.size()) {
    const Experiment rest = Write(fragments.subspan(outcomes.size()), file_name, {});
    for (Outcome& outcome : RunTrial(rest, options_, setup)) {
      if (HasDied(outcomes.emplace_back(std::move(outcome)))) break;
    }
  }
  return outcomes;
}

std::vector<Both<Outcome>> Laboratory::Run(std::span<const Fragment> fragments) {
  auto [own, base] = AtOnce(
      [&] { return RunOn(options_.replay.setup, fragments, "own fragments"); },
      [&] {
        return RunOn(options_.base, fragments.first(sides_ == Sides::kBoth ? fragments.size() : 0),
                     "base fragments");
      });
  std::vector<Both<Outcome>> outcomes;
  for (size_t i = 0; i < own.size(); ++i)
    outcomes.push_back({own[i], base.empty() ? own[i] : base[i]});
  return outcomes;
}

}  // namespace tfreplay
