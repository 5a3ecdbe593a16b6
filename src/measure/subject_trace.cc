#include "measure/subject_trace.h"

#include "base/text.h"

namespace tfreplay {
namespace {

class TracingObserver final : public CallObserver {
 public:
  TracingObserver(const Subject& subject, TimelineWriter& writer,
                  const std::function<void(const std::string&)>& progress)
      : warms_up_(subject.is_model()), writer_(writer), progress_(progress) {}

  bool WantsTrace(std::optional<size_t> /*group*/) override { return true; }

  void Finished(const FinishedCall& call) override {
    const std::optional<Timing> warm = warms_up_ && call.repeat ? call.repeat({}) : std::nullopt;
    const ClusterRun& run = (warm ? *warm : call.timing).run;
    CallSpan span = call.span;
    span.start_ns = run.start_ns;
    span.end_ns = run.start_ns + run.duration_ns;
    writer_.Add(run.run_metadata, span);
    progress_("traced " + Count(writer_.calls(), "call"));
  }

 private:
  const bool warms_up_;
  TimelineWriter& writer_;
  const std::function<void(const std::string&)>& progress_;
};

}  // namespace

TracedCalls TraceSubject(const Subject& subject, const Setup& setup, const TimelineOptions& options,
                         const std::function<void(const std::string&)>& progress) {
  uint64_t calls = 0;
  for (const CallGroup& group : subject.groups()) calls += group.calls;
  TimelineWriter writer(options, calls);
  TracingObserver observer(subject, writer, progress);
  PassResult pass_result = subject.Run(setup, Pass::kTraced, observer);
  writer.Finish();
  return {writer.calls(), writer.ops(), writer.calls() < calls, std::move(pass_result)};
}

TracedCalls WriteSavedTrace(const StepTrace& saved, const TimelineOptions& options) {
  TimelineWriter writer(options);
  writer.Add(saved, std::nullopt);
  writer.Finish();
  return {writer.calls(), writer.ops()};
}

}  // namespace tfreplay
