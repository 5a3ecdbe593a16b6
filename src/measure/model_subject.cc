// A model is measured on a Cluster, which loads it and keeps its queues filled.
#include <functional>
#include "calls/signatures.h"
#include "core/proto_fields.h"
#include "measure/subject.h"
#include "proto/run_metadata.pb.h"
#include "replay/option_checks.h"

namespace tfreplay {
namespace {

ClusterStep StepOf(const Request& request) {
  ClusterStep step{.fetches = request.fetch_names, .targets = request.targets};
  for (size_t i = 0; i < request.feeds.size(); ++i)
    step.feeds.emplace_back(request.feed_names[i], request.feeds[i]);
  return step;
}

void NoteFailure(const Status& status, PassResult& pass_result) {
  if (status.ok() || pass_result.verdict) return;
  pass_result.verdict = Verdict::kErrorChanged;
  if (status.code == Code::kDeadlineExceeded) pass_result.verdict = Verdict::kTimedOut;
  if (status.code == Code::kAborted) pass_result.verdict = Verdict::kCrashed;
  const std::string remedy = ModelRemedy(status);
  pass_result.finding =
      "TensorFlow failed with " + status.ToString() + (remedy.empty() ? "" : "\n" + remedy);
}

class Model final : public Subject {
 public:
  Model(const ModelPlan& plan, const ReplayOptions& options)
      : options_{.warmup_runs = 0,
                 .config = plan.config,
                 .confine_to = plan.folders,
                 .load_libraries = options.load_libraries},
        item_{.graph = plan.graph, .main = StepOf(plan.main), .queue_runners = plan.queue_runners} {
    CheckOptions(options);
    CheckOutputNames(options, {item_.main.fetches.begin(), item_.main.fetches.end()});
    if (options.calls != CallRange{})
      throw Error("a model has only one call to measure; drop --calls");
    if (item_.main.fetches.empty() && item_.main.targets.empty())
      throw Error("every output is fed, so nothing would run; name another with --fetch");
    options_.timeout_seconds = options.timeout_seconds.value_or(options_.timeout_seconds);
    options_.confine_to->insert(options_.confine_to->end(), options.allow_read.begin(),
                                options.allow_read.end());
    for (const Request& request : plan.loading) item_.init.push_back(StepOf(request));
    // As `inspect --list` numbers it, after the session and its graph.
    const CallId id{plan.loading.size() + 3};
    groups_.push_back(
        {DescribeCall(CallKind::kRun, {{}, item_.main.fetches, item_.main.targets, {}}),
         CallKind::kRun, CallId{1}, id, 1});
  }

  [[nodiscard]] const std::vector<CallGroup>& groups() const override { return groups_; }
  [[nodiscard]] std::string recorded_version() const override { return ""; }
  [[nodiscard]] bool is_model() const override { return true; }

  PassResult Run(const Setup& setup, Pass pass, CallObserver& observer) const override {
    ClusterOptions options = options_;
    options.setup = setup;
    Cluster cluster(options);
    cluster.EnablePeakMemory(pass == Pass::kTraced);
    if (const Status status = cluster.Provision(); !status.ok()) throw Error(status.message);
    PassResult pass_result{.tensorflow_version = cluster.tensorflow_version()};
    NoteFailure(cluster.Initialize(item_), pass_result);

    const auto repeat = [&](const Repetition& repetition) {
      return pass_result.verdict ? std::nullopt : Measure(cluster, pass, repetition, pass_result);
    };
    if (const auto first = repeat({})) {
      const ClusterRun& run = first->run;
      pass_result.was_widened = run.was_widened;
      for (size_t i = 0; i < run.outputs.size(); ++i)
        pass_result.first_outputs.emplace_back(item_.main.fetches[i], run.outputs[i]);
      observer.Finished(
          {0,
           {groups_[0].first_call, ProcessId{1}, groups_[0].description, run.start_ns,
            run.start_ns + run.duration_ns},
           *first,
           repeat,
           [&](const std::function<void()>& action) { cluster.WhileFrozen(action); }});
    }
    NoteFailure(cluster.Shutdown(), pass_result);
    return pass_result;
  }

 private:
  static std::optional<Timing> Measure(Cluster& cluster, Pass pass, const Repetition& repetition,
                                       PassResult& pass_result) {
    Timing timing{.threads = repetition.threads};
    if (pass == Pass::kTimed || repetition.runs > 1) {
      NoteFailure(cluster.Time(repetition, &timing.run), pass_result);
    } else {
      cluster.ClearPeakMemory();
      NoteFailure(cluster.Run(&timing.run), pass_result);
      pass_result.cost_graph =
          BytesField(timing.run.run_metadata, tf::RunMetadata::kCostGraphFieldNumber);
      std::map<std::string, int64_t> peaks;
      cluster.PeakMemory(&peaks);
      for (const auto& [device, bytes] : peaks) {
        if (device.ends_with("CPU:0")) timing.peak_bytes = bytes;
      }
    }
    return pass_result.verdict ? std::nullopt : std::optional(std::move(timing));
  }

  ClusterOptions options_;
  ClusterItem item_;
  std::vector<CallGroup> groups_;
};

}  // namespace

std::unique_ptr<Subject> ModelSubject(const ModelPlan& plan, const ReplayOptions& options) {
  return std::make_unique<Model>(plan, options);
}

}  // namespace tfreplay
