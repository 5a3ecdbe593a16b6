#include "compare/lockstep.h"

#include <fmt/core.h>

#include <future>

#include "compare/mailbox.h"
#include "replay/coverage.h"
#include "replay/probe.h"
#include "replay/setup_report.h"
#include "runtime/base_setup.h"
#include "tensor/distance.h"

namespace tfreplay {
namespace {

// What both sides do when their runtimes start.
class SideProbe : public ReplayProbe {
 public:
  explicit SideProbe(const CompareOptions& options) : options_(options) {}

  void Starting(Launch& launch) override {
    latest_ = Launch{.tensorflow = launch.tensorflow,
                     .environment = launch.environment,
                     .verbose = launch.verbose};
  }
  // Both sides check, so that neither runs on alone.
  void Started(const Runtime& runtime) override {
    if (options_.required_version) CheckBaseVersion(*options_.required_version, runtime);
  }

  // Lets this side's TensorFlow load for the trials, while the failed call is being cut out.
  void PrepareForTrials() const {
    if (latest_) options_.launchers->warm.Preload(*latest_);
  }

 protected:
  const CompareOptions& options_;

 private:
  std::optional<Launch> latest_;
};

// The base is compared with its own results, so a difference from the recording cannot put its
// state in doubt.
class BaseProbe final : public SideProbe {
 public:
  BaseProbe(Mailbox& mailbox, const CompareOptions& options)
      : SideProbe(options), mailbox_(mailbox) {}

  [[nodiscard]] Reference reference() const override { return Reference::kBase; }
  [[nodiscard]] bool is_done() const override { return mailbox_.is_closed(); }

  void Sending(const RunningCall& call, RuntimeCall& command) override {
    variables_.Note(call, command.request);
  }

  void Judging(RunningCall& call, const RuntimeReply& reply) override {
    HoldAgainst(outcome_.emplace(OutcomeOf(call, reply, variables_)), call);
  }

  void Concluded(const RunningCall& call, const Finding* worst) override {
    variables_.TakeUsed(call);
    // An unseeded op is in both sides' graphs, so the other side accounts for it output by output.
    if (outcome_ && !outcome_->doubt && worst != nullptr &&
        call.plan.OfCall()[Doubt::kUnrepeatable] == FindingId::kNone)
      outcome_->doubt = *worst;
    mailbox_.Post(call.ticket, outcome_ ? std::move(*outcome_) : Unanswered(worst));
    outcome_.reset();
  }

 private:
  Mailbox& mailbox_;
  Variables variables_;
  std::optional<Outcome> outcome_;
};

// Returns why comparing the call with the base would prove nothing, if there is a reason.
std::optional<Finding> LacksBase(const RunningCall& call, const Outcome& own, const Outcome& base) {
  if (own.doubt) return own.doubt;
  if (const auto& why = base.unanswered ? base.unanswered : base.doubt)
    return MakeFinding(why->code, "on the base: " + why->message, why->remedy);
  const bool should_fail =
      call.recorded && (!call.recorded->response.status.ok() ||
                        call.recorded->response.known == Known::kOnlyThatItFailed);
  if (should_fail || base.response.status.ok() || EndDifferently(own, base)) return std::nullopt;
  return MakeFinding(
      FindingCode::kFailsOnBoth, "on both setups it " + base.Ending(),
      "make it run on the base first; `tfreplay replay` and `tfreplay run` say what it lacks");
}

double LargestError(const Outcome& own, const Outcome& base) {
  double largest = 0;
  for (size_t i = 0; const NamedValue& expected : base.values) {
    if (const NamedValue* actual = own.Find(expected, i++))
      largest = std::max(largest, DistanceBetween(actual->value, expected.value).relative());
  }
  return largest;
}

class OwnProbe final : public SideProbe {
 public:
  OwnProbe(Mailbox& mailbox, const CompareOptions& options, Coupling coupling,
           LockstepResult& result)
      : SideProbe(options), mailbox_(mailbox), coupling_(coupling), result_(result) {}

  [[nodiscard]] Reference reference() const override {
    return coupling_ == Coupling::kLocked ? Reference::kLockedBase : Reference::kBase;
  }
  // A base in float64 is itself the truth, and has no rounding to allow for.
  [[nodiscard]] const Setup* setup_for_referee() const override {
    return coupling_ == Coupling::kLocked && !options_.base.settings.contains("precision")
               ? &options_.base
               : nullptr;
  }

  void Sending(const RunningCall& call, RuntimeCall& command) override {
    if (!call.is_ours())
      options_.progress(fmt::format(
          "{} call {}", coupling_ == Coupling::kNudged ? "the control run is at" : "comparing",
          Number(call.id)));
    variables_.Note(call, command.request);
  }

  void Judging(RunningCall& call, const RuntimeReply& reply) override {
    call.in_state = std::make_shared<CallInState>(CallInState{call.id, variables_.Used(call)});
    Outcome own = OutcomeOf(call, reply, variables_);
    Outcome base = mailbox_.Take(call.ticket).value_or(Unanswered(nullptr));
    call.lacks_base = LacksBase(call, own, base);
    if (!base.unanswered) HoldAgainst(base, call);
    PairVariables(call, own, base);
    if (coupling_ != Coupling::kLocked && !base.values.empty() && !call.is_ours() &&
        options_.replay.calls.Contains(call.id))
      result_.drift.push_back({call.id, LargestError(own, base)});
    sides_ = {std::move(own), std::move(base)};
  }

  void Concluded(const RunningCall& call, const Finding* worst) override {
    auto sides = std::exchange(sides_, std::nullopt);
    if (!sides)
      sides = {Unanswered(worst), mailbox_.Take(call.ticket).value_or(Unanswered(nullptr))};
    std::vector<Variable> used = variables_.TakeUsed(call);
    if (!result_.first_failure && worst != nullptr && worst->verdict >= Verdict::kDiverged &&
        (options_.replay.calls.Contains(call.id) || call.invocation != nullptr))
      result_.first_failure = {
          {call.id, std::move(used)},
          RunsGraph(call.kind) && !call.is_ours(),
          std::move(sides->first),
          std::move(sides->second),
          call.invocation != nullptr ? std::optional(*call.invocation) : std::nullopt};
  }

 private:
  void PairVariables(RunningCall& call, const Outcome& own, const Outcome& base) {
    std::map<std::string, const Tensor*> base_values;
    for (const Variable& variable : base.written)
      base_values[variable.state.name] = &variable.value;
    std::vector<Variable> next;
    bool must_write = false;
    for (Variable variable : own.written) {
      const Tensor* theirs = base_values[variable.state.name];
      if (theirs == nullptr || (!theirs->has_value() && !variable.value.has_value())) continue;
      if (!call.is_ours())
        call.variables.push_back({variable.label(), variable.influence, *theirs, variable.value});
      if (!theirs->has_value()) continue;
      const bool nudges = coupling_ == Coupling::kNudged && variable.is_replaced;
      if (!nudges && coupling_ != Coupling::kLocked) continue;
      must_write |= nudges || variable.value.bytes() != theirs->bytes();
      variable.value = nudges ? MovedByOneUlp(variable.value) : *theirs;
      next.push_back(std::move(variable));
    }
    // All or none, as a Session builds a new executor for each set of targets.
    const Status status = must_write ? variables_.Write(call, next) : Status{};
    if (!status.ok() && !call.process->runtime->death())
      throw Error(
          fmt::format("the base's variables could not be copied to this setup after call {} ({}); "
                      "compare with --free-running instead",
                      Number(call.id), status.ToString()));
  }

  Mailbox& mailbox_;
  const Coupling coupling_;
  LockstepResult& result_;
  Variables variables_;
  std::optional<std::pair<Outcome, Outcome>> sides_;
};

// Each replay knows how it differs from the recording; this is how they differ from each other.
std::vector<SetupDifference> Between(const ReplayResult& own, const ReplayResult& base) {
  std::vector<SetupDifference> all;
  const auto row = [&](const SetupDifference& like) -> SetupDifference& {
    const auto found = std::ranges::find(all, like.name, &SetupDifference::name);
    return found != all.end()
               ? *found
               : all.emplace_back(SetupDifference{like.name, like.recorded, like.recorded});
  };
  for (const SetupDifference& one : base.setup_differences) row(one).recorded = one.replayed;
  for (const SetupDifference& one : own.setup_differences) row(one).replayed = one.replayed;
  std::erase_if(all, [](const SetupDifference& one) { return one.recorded == one.replayed; });
  for (SetupDifference& one : all) {
    for (std::string* side : {&one.recorded, &one.replayed}) {
      if (*side == kNotRecorded) *side = "default";
    }
  }
  return all;
}

// The base's other findings have come over with its outcomes, or are the same on both sides.
void AddIdleSettings(const ReplayResult& base, ReplayResult& own) {
  for (Finding finding : base.findings) {
    if (finding.code != FindingCode::kIdleSetting) continue;
    finding.message = "on the base: " + finding.message;
    AddUnchecked(own.coverage, UncheckedOf(finding));
    own.findings.push_back(std::move(finding));
  }
}

// Whichever replay ends first lets the other go.
ReplayResult ReplayAndClose(const SourceOpener& open, const ReplayOptions& options,
                            Launcher& launcher, ReplayProbe& probe, Mailbox& mailbox) {
  const std::unique_ptr<Mailbox, void (*)(Mailbox*)> closer(&mailbox,
                                                            [](Mailbox* box) { box->Close(); });
  return Replay(*open(), options, launcher, &probe);
}

}  // namespace

LockstepResult RunInLockstep(const SourceOpener& open, const CompareOptions& options,
                             Coupling coupling) {
  ReplayOptions base_options = options.replay;
  base_options.setup = options.base;
  base_options.fail_fast = false;
  base_options.on_incompatibilities = nullptr;
  base_options.wants_charts = false;

  LockstepResult result;
  // New workers, so that two equal setups, and the trials that follow, are truly other runs.
  Launcher& launcher = options.launchers->fresh;
  Mailbox mailbox;
  BaseProbe base_probe(mailbox, options);
  OwnProbe own_probe(mailbox, options, coupling, result);
  auto base_run = std::async(std::launch::async, [&] {
    return ReplayAndClose(open, base_options, launcher, base_probe, mailbox);
  });
  result.replay = ReplayAndClose(open, options.replay, launcher, own_probe, mailbox);
  const ReplayResult base = base_run.get();
  if (result.first_failure && result.first_failure->runs_graph && coupling == Coupling::kLocked) {
    own_probe.PrepareForTrials();
    base_probe.PrepareForTrials();
  }

  ReplayResult& own = result.replay;
  result.base_version = base.tensorflow_version;
  own.setup_differences = Between(own, base);
  own.recorded_ns = own.replayed_ns = 0;  // The two competed for the processors.
  for (CallMark& mark : own.history) mark.recorded_us = mark.replayed_us = 0;
  for (const std::string& text : base.incompatibilities)
    own.incompatibilities.push_back("the base's " + text);
  AddIdleSettings(base, own);
  SettleVerdict(options.replay.accept, own);
  for (const std::string& note : base.notes) {
    if (std::ranges::count(own.notes, note) == 0) own.notes.push_back("on the base, " + note);
  }
  return result;
}

ProcessBegin RecordedProcess(Recording& source) {
  source.Rewind(TensorValues::kSkip);
  while (const auto event = source.Next()) {
    if (const auto* process = std::get_if<ProcessBegin>(&*event)) return *process;
  }
  return {};
}

std::string RecordedVersion(Recording& source) {
  return RecordedProcess(source).tensorflow_version;
}

}  // namespace tfreplay
