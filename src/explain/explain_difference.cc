#include <fmt/core.h>

#include "compare/compare_setups.h"
#include "compare/isolation.h"
#include "explain/culprit.h"
#include "explain/explain.h"
#include "explain/neighbourhood.h"
#include "explain/symptoms.h"
#include "graph/float64_rules.h"
#include "graph/new_nodes.h"
#include "replay/invocation_calls.h"
#include "runtime/base_setup.h"
#include "runtime/float64_launcher.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

using Result = Explanation::Result;

// Investigates one failed call: repeats it, locates the culprit, and finds the cause.
class Inquiry {
 public:
  Inquiry(const SourceOpener& open, const ExplainOptions& options, const Failure& failure,
          Explanation& explanation)
      : open_(open),
        options_(options),
        failure_(failure),
        explanation_(explanation),
        symptom_(failure, explanation.replay.findings, options.replay),
        any_difference_(options.replay) {}

  void Run() {
    Reproduce();
    explanation_.agrees_with_itself = repetition_.agrees_with_itself;
    CheckTaps();
    const Side lead = ChooseLead(*logs_.own, *logs_.base);
    const CallGraph call(repetition_.experiment, failure_.call, logs_.base->op_list);
    Evidence evidence(call, *logs_.own, *logs_.base, lead);
    Laboratory laboratory(call, options_, Laboratory::Sides::kBoth, options_.scratch);
    Locator locator(evidence, laboratory, options_, FindSymptoms(evidence, lead, symptom_));
    const std::optional<Location> location =
        explanation_.obstacle.empty() ? locator.Locate() : std::nullopt;
    if (location) {
      Describe(*location, evidence, laboratory);
      MakeSmallCase(*location, locator, evidence, laboratory);
    } else if (explanation_.obstacle.empty()) {
      explanation_.obstacle = WhyNotLocated();
    }
    if (is_deterministic()) FindCause(call);
    if (!explanation_.small_case && options_.wants_small_case &&
        symptom_.ShowsIn(logs_.own->outcome, logs_.base->outcome))
      explanation_.small_case = WholeCallCase(repetition_.experiment, call, logs_.base->outcome);
  }

 private:
  [[nodiscard]] bool is_deterministic() const {
    return InconstantSide(repetition_.agrees_with_itself).empty();
  }

  void Tap() {
    options_.progress(fmt::format("watching every op of call {}", Number(failure_.call.id)));
    const auto tapped = [&](const Setup& setup, const char* file) {
      return RunTapped(repetition_.experiment, options_, setup, options_.scratch / file);
    };
    logs_ = AtOnce([&] { return tapped(options_.replay.setup, "own values"); },
                   [&] { return tapped(options_.base, "base values"); });
  }

  [[nodiscard]] bool TapsGave(const Both<Outcome>& untapped) const {
    const Symptom exactly({.tolerance = {0, 0}});
    return !exactly.ShowsIn(logs_.own->outcome, untapped.own) &&
           !exactly.ShowsIn(logs_.base->outcome, untapped.base);
  }

  // If the first tapped run repeats the failure exactly, it has also shown that each side agrees
  // with itself.
  void Reproduce() {
    const fs::path file = options_.scratch / "call";
    repetition_ = {.experiment = IsolateCall(*open_(), failure_.call, EarlierCalls::kFew, file),
                   .again = {failure_.own, failure_.base}};
    Tap();
    if (TapsGave(repetition_.again)) return;
    repetition_ = Repeat(open_, failure_, symptom_, options_, file);
    if (is_deterministic()) return Tap();

    // A nondeterministic side is compared with itself. That needs new workers, since the forks of
    // one process share their addresses and can hide the difference.
    options_.trials = &options_.launchers->fresh;
    options_.replay.setup = options_.base =
        repetition_.agrees_with_itself.own ? options_.base : options_.replay.setup;
    constexpr int kTries = 5;
    for (int i = 0; i < kTries; ++i) {
      Tap();
      if (symptom_.ShowsIn(logs_.own->outcome, logs_.base->outcome)) break;
    }
  }

  void CheckTaps() {
    if (is_deterministic()) explanation_.taps_changed_nothing = TapsGave(repetition_.again);
    if (!symptom_.ShowsIn(logs_.own->outcome, logs_.base->outcome)) {
      explanation_.obstacle =
          "the difference did not appear again when the call was run with every op watched";
    } else if (logs_.own->is_cut_short || logs_.base->is_cut_short) {
      explanation_.obstacle = "the call runs too many ops to trace; record a smaller call";
    }
  }

  [[nodiscard]] std::string WhyNotLocated() const {
    if (logs_.own->used_gpu || logs_.base->used_gpu) return "tensors on a GPU cannot be watched";
    if (EndDifferently(logs_.own->outcome, logs_.base->outcome))
      return "the call failed outside the graph's own ops";
    return "no op in this call differs when run alone; the difference may come from a dataset, "
           "a table, a queue or a list from an earlier call";
  }

  void Describe(const Location& location, Evidence& evidence, Laboratory& laboratory) {
    const Region& region = location.culprit.region;
    Culprit& culprit =
        explanation_.culprit.emplace(DescribeCulprit(evidence, location.found, region));
    explanation_.result = Result::kFound;
    culprit.is_confirmed = location.is_confirmed;
    if (location.amplifier) culprit.amplifier = NameStep(evidence, *location.amplifier);

    if (options_.replay.wants_charts)
      culprit.neighbourhood = NeighbourhoodOf(evidence, region.result, options_.replay, false);

    const auto& alone = location.culprit.alone;
    Both<Tensor> values{evidence.ValueOf(region.result, Side::kOwn),
                        evidence.ValueOf(region.result, Side::kBase)};
    if (alone && (region.result != location.found.result || !values.own.has_value() ||
                  !values.base.has_value()))
      values = {ResultOf(alone->own), ResultOf(alone->base)};
    if (!values.own.has_value() || !values.base.has_value()) {
      culprit.endings = {logs_.own->outcome.Ending(), logs_.base->outcome.Ending()};
      return;
    }
    culprit.difference =
        AssessInner(values, options_.replay)
            .Describe(
                failure_.call.id, region.result.slot < 0 ? "variable" : "output",
                options_.replay.wants_charts ? Assessment::Map::kDraw : Assessment::Map::kOmit);
    if (alone)
      culprit.float64_error = Float64Errors(*alone, BuildFragment(evidence, region), laboratory);
  }

  std::optional<Both<double>> Float64Errors(const Both<Outcome>& alone, Fragment fragment,
                                            Laboratory& laboratory) const {
    const DType dtype = ResultOf(alone.base).dtype();
    if (Widened(dtype) == dtype) return std::nullopt;
    // A result of the graph's own type would be rounded on its way back.
    std::string& fetch = fragment.run.fetch_names.front();
    fetch = AddNode(fragment.graph, "tfreplay_unrounded", "Cast",
                    {{"SrcT", dtype}, {"DstT", Widened(dtype)}}, {fetch})
                .name() +
            ":0";
    options_.progress("running it in float64");
    Setup plain = options_.replay.setup;
    plain.settings["precision"] = "float64";
    plain.settings["grappler"] = "off";
    // Turning XLA off changes the environment, and so costs another load of TensorFlow. oneDNN
    // needs no switch, as it has no float64 kernels.
    Settings::Values in_effect = Settings::Describe(laboratory.config(), laboratory.environment());
    in_effect.insert(plain.settings.begin(), plain.settings.end());
    if (in_effect.contains("xla") || in_effect.contains("env.TF_XLA_FLAGS"))
      plain.settings["xla"] = "off";
    const Outcome wide = laboratory.RunOn(plain, {&fragment, 1}, "float64").front();
    const Tensor reference = ResultOf(wide);
    if (!reference.has_value() || !wide.float64.narrow_ops.empty()) return std::nullopt;
    const auto error = [&](const Outcome& outcome) {
      return DistanceBetween(Cast(ResultOf(outcome), reference.dtype()), reference).absolute;
    };
    return Both<double>{error(alone.own), error(alone.base)};
  }

  void MakeSmallCase(const Location& location, Locator& locator, Evidence& evidence,
                     Laboratory& laboratory) {
    options_.progress("making a minimal recording");
    const StillShows shows = [&](const Both<Outcome>& alone) {
      return any_difference_.ShowsIn(alone.own, alone.base);
    };
    Suspect suspect = location.culprit;
    // Rounding shows only together with what amplifies it.
    if (location.amplifier) {
      suspect = {locator.BackToIdenticalValues(*location.amplifier)};
      RunAlone({&suspect, 1}, evidence, laboratory);
      if (options_.wants_small_case && suspect.alone && shows(*suspect.alone))
        suspect = Shrink(suspect, shows, evidence, laboratory);
    }
    explanation_.small_case =
        TrySmallCase(suspect, shows, explanation_.base_version, options_, evidence, laboratory);
  }

  void FindCause(const CallGraph& call) {
    const Settings::Values recorded =
        Settings::Describe(call.call().config(), call.call().session->process.environment);
    CauseFinder whole(repetition_.experiment, symptom_, options_, repetition_.again);
    if (const std::optional<SmallCase>& small = explanation_.small_case) {
      explanation_.cause =
          CauseFinder({small->file, {small->call}}, any_difference_, options_, small->outcomes)
              .Find(recorded);
      if (explanation_.cause.empty()) return;
      explanation_.cause_removes_all = whole.Removes(explanation_.cause);
      return;
    }
    explanation_.cause = whole.Find(recorded);
    explanation_.cause_removes_all = !explanation_.cause.empty();
  }

  const SourceOpener& open_;
  ExplainOptions options_;
  const Failure& failure_;
  Explanation& explanation_;
  const Symptom symptom_;
  const Symptom any_difference_;
  Retrial repetition_;
  Both<std::unique_ptr<KernelLog>> logs_;
};

// Returns why the failure cannot be investigated, or nothing if it can.
std::string ObstacleIn(const Failure& failure) {
  if (!failure.runs_graph) return "the call runs none of the program's ops";
  for (const Outcome* outcome : {&failure.own, &failure.base}) {
    if (outcome->unanswered && outcome->unanswered->verdict < Verdict::kTimedOut)
      return "one of the setups cannot run the call at all";
  }
  return "";
}

// The function is cut out as a recording of its own, and the search goes on there.
Explanation ExplainInvocation(const SourceOpener& open, ExplainOptions options,
                              const DatasetInvocation& invocation, Explanation whole) {
  const fs::path file = options.scratch / "invocation";
  const std::string function = "the dataset function " + DatasetFunctionLabel(invocation.name);
  whole.obstacle = function + " differs only where a dataset runs it";
  if (!IsolateInvocation(*open(), invocation, file)) return whole;
  options.replay.calls = {};
  options.replay.on_unused_tolerance = [](const std::string& /*name*/) {};
  Explanation inner = ExplainDifference([&] { return Recording::Open(file); }, options);
  if (inner.call == CallId::kNone) return whole;
  inner.replay = std::move(whole.replay);
  inner.call = whole.call;
  if (inner.culprit && inner.culprit->difference) inner.culprit->difference->call = whole.call;
  inner.notes.push_back(function + " was run by itself, on recorded inputs");
  return inner;
}

}  // namespace

Explanation ExplainDifference(const SourceOpener& open, const ExplainOptions& options) {
  CompareOptions search = options;
  search.replay.fail_fast = true;
  LockstepResult run = RunInLockstep(open, search, Coupling::kLocked);
  Explanation explanation{.replay = std::move(run.replay),
                          .setups = {options.replay.setup, options.base},
                          .base_version = run.base_version,
                          .is_repeatability_test = AreSameSetup(options.replay.setup, options.base,
                                                                options.launchers->installations)};
  if (explanation.replay.verdict <= Verdict::kClose) return explanation;
  explanation.result = Result::kNotLocated;
  if (!run.first_failure) {
    explanation.obstacle = "no call failed, but not everything could be checked";
    return explanation;
  }
  explanation.call = run.first_failure->call.id;
  if (const auto& invocation = run.first_failure->invocation)
    return ExplainInvocation(open, options, *invocation, std::move(explanation));
  explanation.obstacle = ObstacleIn(*run.first_failure);
  if (explanation.obstacle.empty()) Inquiry(open, options, *run.first_failure, explanation).Run();
  return explanation;
}

}  // namespace tfreplay
