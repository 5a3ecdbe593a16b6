#include "converted/converted_subject.h"

#include <mutex>

#include "converted/converted_check.h"
#include "measure/timed_calls.h"

namespace tfreplay {
namespace {

using GroupsByCall = std::map<CallId, size_t>;

// Passes on only the calls that the file stands for.
class ChosenCallsObserver final : public CallObserver {
 public:
  ChosenCallsObserver(const GroupsByCall& groups, CallObserver& inner)
      : groups_(groups), inner_(inner) {}

  // The ops of two runtimes cannot be set against each other.
  bool WantsTrace(std::optional<size_t> /*group*/) override { return false; }

  void Finished(const FinishedCall& call) override {
    if (!call.group || !groups_.contains(call.span.id)) return;
    FinishedCall chosen = call;
    chosen.group = groups_.at(call.span.id);
    chosen.timing.run.run_metadata.clear();
    inner_.Finished(chosen);
  }

 private:
  const GroupsByCall& groups_;
  CallObserver& inner_;
};

// One run of the call is one run of each of its parts.
std::optional<Timing> TimeParts(const Feeding& feeding, const Predictor& predictor,
                                ModelRuntime& runtime, Repetition repetition) {
  Timing timing;
  for (const std::vector<Tensor>& part : feeding.parts) {
    RuntimeReply reply =
        runtime.Run(predictor.RequestFor(part), BurstFor({repetition.runs, repetition.seconds}));
    if (!reply.response.status.ok()) return std::nullopt;
    repetition = {static_cast<int>(reply.run_ns.size())};
    if (timing.run.run_ns.empty())
      timing.run = {.start_ns = reply.start_ns,
                    .run_ns = std::vector<int64_t>(reply.run_ns.size())};
    std::ranges::transform(timing.run.run_ns, reply.run_ns, timing.run.run_ns.begin(), std::plus());
    timing.run.duration_ns += reply.duration_ns;
  }
  return timing;
}

class ConvertedCalls final : public Subject {
 public:
  ConvertedCalls(Conversion& conversion, std::unique_ptr<Subject> on_tensorflow)
      : conversion_(conversion), on_tensorflow_(std::move(on_tensorflow)) {
    std::map<size_t, size_t> by_form;
    for (const auto& [call, number] : conversion.ChosenCalls()) {
      const CallForm& form = conversion.calls().forms[number];
      if (form.kind == CallKind::kEagerOps)
        throw Error(
            "eager code does more than call the model, so its time is no base; record calls of a "
            "tf.function or of predict, or choose those with --calls");
      const auto [entry, is_new] = by_form.try_emplace(number, groups_.size());
      if (is_new)
        groups_.push_back({form.description, form.kind, form.session, call, form.calls.size()});
      by_call_[call] = entry->second;
    }
    if (groups_.empty())
      throw Error("there is nothing to time: " +
                  CheckConversion(conversion).replay.findings.at(0).message);
  }

  [[nodiscard]] const std::vector<CallGroup>& groups() const override { return groups_; }
  [[nodiscard]] std::string recorded_version() const override {
    return on_tensorflow_->recorded_version();
  }
  [[nodiscard]] bool is_model() const override { return false; }

  PassResult Run(const Setup& setup, Pass pass, CallObserver& observer) const override {
    if (setup.tensorflow != SetupOfRuntime(conversion_, {}).tensorflow) {
      ChosenCallsObserver chosen(by_call_, observer);
      return on_tensorflow_->Run(setup, Pass::kTimed, chosen);
    }
    PassResult result = ResultsWith(setup.settings);
    if (!result.has_failed() && pass == Pass::kTimed)
      Time(ModelSettings::Parse(conversion_.file().product(), setup.settings), observer);
    return result;
  }

 private:
  // Each setup's results are checked once.
  PassResult ResultsWith(const SettingValues& settings) const {
    const std::lock_guard lock(mutex_);
    if (const auto known = results_.find(settings); known != results_.end()) return known->second;
    conversion_.Use(settings);
    const ConvertedResult checked = CheckConversion(conversion_);
    const ReplayResult& replay = checked.replay;
    return results_[settings] = {
               .tensorflow_version = checked.summary.version,
               .verdict = replay.verdict,
               .finding = replay.findings.empty() ? "" : replay.findings.front().message,
               .notes = replay.notes,
               .coverage = replay.coverage,
               .has_losses = !conversion_.calls().losses.empty(),
               .product = ProductName(checked.summary.product)};
  }

  void Time(const ModelSettings& settings, CallObserver& observer) const {
    const std::unique_ptr<ModelRuntime> runtime = conversion_.StartRuntime(settings);
    const Predictor predictor(conversion_.file(), conversion_.options().file, *runtime, settings);
    conversion_.ForEach(conversion_.ChosenCalls(), [&](const ModelCall& call) {
      Feeding feeding;
      try {
        feeding =
            FeedingOf(conversion_.graph(), conversion_.castings()[call.form].inputs, call.inputs);
      } catch (const Error&) {
        return true;  // The check has reported it, and it counts as not measured.
      }
      const auto repeat = [&](const Repetition& repetition) {
        return TimeParts(feeding, predictor, *runtime, repetition);
      };
      if (const std::optional<Timing> first = repeat({})) {
        observer.Finished(
            {by_call_.at(call.id),
             {call.id},
             *first,
             repeat,
             [&](const std::function<void()>& action) { runtime->WhileFrozen(action); }});
      }
      return true;
    });
  }

  Conversion& conversion_;
  const std::unique_ptr<Subject> on_tensorflow_;
  std::vector<CallGroup> groups_;
  GroupsByCall by_call_;
  mutable std::mutex mutex_;
  mutable std::map<SettingValues, PassResult> results_;
};

}  // namespace

Setup SetupOfRuntime(const Conversion& conversion, SettingValues settings) {
  return {conversion.options().file, std::move(settings)};
}

std::unique_ptr<Subject> ConvertedSubject(Conversion& conversion,
                                          std::unique_ptr<Subject> on_tensorflow) {
  return std::make_unique<ConvertedCalls>(conversion, std::move(on_tensorflow));
}

}  // namespace tfreplay
