#include "compare/trial.h"

namespace tfreplay {
namespace {

class TrialProbe final : public ReplayProbe {
 public:
  TrialProbe(const std::vector<CallId>& calls, ReplayProbe* onlooker)
      : wanted_(calls.begin(), calls.end()), onlooker_(onlooker) {}

  [[nodiscard]] bool is_done() const override { return wanted_.empty(); }

  void Starting(Launch& launch) override {
    if (onlooker_ != nullptr) onlooker_->Starting(launch);
  }
  void Started(const Runtime& runtime) override {
    if (onlooker_ != nullptr) onlooker_->Started(runtime);
  }

  void Sending(const RunningCall& call, RuntimeCall& command) override {
    if (!wanted_.contains(call.ticket)) return;
    variables_.Note(call, command.request);
    if (onlooker_ != nullptr) onlooker_->Sending(call, command);
  }

  void Judging(RunningCall& call, const RuntimeReply& reply) override {
    if (wanted_.contains(call.ticket)) outcomes_[call.ticket] = OutcomeOf(call, reply, variables_);
  }

  void Concluded(const RunningCall& call, const Finding* worst) override {
    if (wanted_.erase(call.ticket) == 0) return;
    outcomes_.try_emplace(call.ticket, Unanswered(worst));
    if (onlooker_ != nullptr) onlooker_->Concluded(call, worst);
  }

  Outcome Take(CallId call) {
    auto entry = outcomes_.extract(call);
    return entry ? std::move(entry.mapped()) : Unanswered(nullptr);
  }

 private:
  std::set<CallId> wanted_;
  ReplayProbe* onlooker_;
  Variables variables_;
  std::map<CallId, Outcome> outcomes_;
};

}  // namespace

std::vector<Outcome> RunTrial(const Experiment& experiment, const CompareOptions& options,
                              const Setup& setup, ReplayProbe* onlooker) {
  ReplayOptions trial{.setup = setup,
                      .timeout_seconds = options.replay.timeout_seconds,
                      .allow_read = options.replay.allow_read,
                      .load_libraries = options.replay.load_libraries};
  trial.allow_read.insert(trial.allow_read.end(), experiment.folders.begin(),
                          experiment.folders.end());
  TrialProbe probe(experiment.calls, onlooker);
  Replay(*Recording::Open(experiment.file), trial, *options.trials, &probe);
  std::vector<Outcome> outcomes;
  outcomes.reserve(experiment.calls.size());
  for (const CallId call : experiment.calls) outcomes.push_back(probe.Take(call));
  return outcomes;
}

}  // namespace tfreplay
