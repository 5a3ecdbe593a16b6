#include "measure/timelines.h"

#include "base/text.h"

namespace tfreplay {
namespace {

class Writer final : public CallObserver {
 public:
  // Whatever would be overwritten is refused before anything runs.
  Writer(const TimelineOptions& options, uint64_t expected_calls, bool warms_up)
      : options_(options), warms_up_(warms_up) {
    for (uint64_t number = 1; options.each && number < expected_calls; ++number)
      CheckOverwrite(PathOf(number), options.overwrite);
    file_.emplace(PathOf(0), options.overwrite, options.detail);
  }

  bool WantsTrace(std::optional<size_t> /*group*/) override { return true; }

  void Finished(const FinishedCall& call) override {
    const std::optional<Timing> warm = warms_up_ && call.repeat ? call.repeat({}) : std::nullopt;
    const ClusterRun& run = (warm ? *warm : call.timing).run;
    CallSpan span = call.span;
    span.start_ns = run.start_ns;
    span.end_ns = run.start_ns + run.duration_ns;
    Add(StepTrace::Parse(run.run_metadata, options_.detail.needs()), span);
    if (options_.progress) options_.progress("traced " + Count(written_.calls, "call"));
  }

  void Add(const StepTrace& step, const std::optional<CallSpan>& span) {
    if (!file_) file_.emplace(PathOf(written_.calls), options_.overwrite, options_.detail);
    file_->Add(step, span);
    ++written_.calls;
    written_.ops += step.ops().size();
    if (options_.each) Finish();
  }

  Timelines Finish() {
    if (file_ && file_->calls() > 0) file_->Finish();
    file_.reset();
    return written_;
  }

 private:
  [[nodiscard]] fs::path PathOf(uint64_t number) const {
    return options_.each ? NumberedPath(options_.path, number) : options_.path;
  }

  const TimelineOptions& options_;
  const bool warms_up_;
  std::optional<ChromeTrace> file_;
  Timelines written_;
};

}  // namespace

Timelines WriteTimelines(const Subject& subject, const Setup& setup,
                         const TimelineOptions& options) {
  uint64_t calls = 0;
  for (const CallGroup& group : subject.groups()) calls += group.calls;
  Writer writer(options, calls, subject.is_model());
  PassOutcome outcome = subject.Run(setup, Pass::kTraced, writer);
  Timelines written = writer.Finish();
  written.lacks_calls = written.calls < calls;
  written.outcome = std::move(outcome);
  return written;
}

Timelines WriteTimelines(const StepTrace& saved, const TimelineOptions& options) {
  Writer writer(options, 1, false);
  writer.Add(saved, std::nullopt);
  return writer.Finish();
}

}  // namespace tfreplay
