#include "explain/inquiry.h"

#include <fmt/core.h>

#include "compare/compare_setups.h"
#include "compare/isolation.h"
#include "core/switch_names.h"
#include "core/tap_events.h"
#include "explain/compiled_search.h"
#include "explain/culprit.h"
#include "explain/culprit_report.h"
#include "explain/stored_values.h"
#include "explain/symptoms.h"
#include "explain/upstream.h"

namespace tfreplay {
namespace {

constexpr size_t kMostCulprits = 100;

bool HasDied(const Failure& failure) { return failure.own.unanswered || failure.base.unanswered; }

// The jit_compile call among the region's steps, or the call's first if there is no region.
const FlatGraph::Node* CompiledCallIn(const std::optional<Location>& location, Dataflow& flow) {
  for (const int step : location ? location->culprit.region.steps : std::vector<int>()) {
    if (const FlatGraph::Node& node = flow.NodeOf(step); node.is_compiled) return &node;
  }
  const auto& nodes = flow.call().flat().nodes;
  const auto first = std::ranges::find_if(nodes, &FlatGraph::Node::is_compiled);
  return first != nodes.end() && !(location && location->is_confirmed) ? &*first : nullptr;
}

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
    explanation_.obstacle.clear();
    Reproduce();
    explanation_.agrees_with_itself = repetition_.agrees_with_itself;
    CheckTaps();
    const CallGraph call(repetition_.experiment, failure_.call, logs_.base->op_list,
                         CompiledCallsOn({options_.replay.setup, options_.base}));
    if (options_.wants_small_case && symptom_.ShowsIn(logs_.own->outcome, logs_.base->outcome))
      whole_call_ = WholeCallCase(repetition_.experiment, call, logs_.base->outcome);
    while (Search(call) && options_.finds_all && ++rounds_ < kMostCulprits) {
      logs_.own.reset();
      logs_.own = Tapped(repetition_.experiment, options_.replay.setup, "own values");
      if (!symptom_.ShowsIn(logs_.own->outcome, logs_.base->outcome)) {
        explanation_.has_all_culprits = !has_hidden_culprits_;
        break;
      }
    }
    if (!explanation_.culprit && explanation_.obstacle.empty() && is_deterministic())
      SearchUpstream(UpstreamGraphsOf(*open_(), failure_.call.id));
    if (explanation_.culprit) {
      explanation_.result = Explanation::Result::kFound;
      explanation_.obstacle.clear();
    } else if (explanation_.obstacle.empty()) {
      explanation_.obstacle = WhyNotLocated();
    }
    FindCause(call);
    if (!explanation_.small_case) explanation_.small_case = whole_call_;
  }

  void RunOnSnapshot() {
    std::vector<CallId> calls = UpstreamGraphsOf(*open_(), failure_.call.id);
    calls.insert(calls.begin(), failure_.call.id);
    SearchUpstream(calls);
    if (!explanation_.culprit) return;
    explanation_.result = Explanation::Result::kFound;
    explanation_.agrees_with_itself = repetition_.agrees_with_itself;
    explanation_.obstacle.clear();
  }

 private:
  [[nodiscard]] bool is_deterministic() const {
    return InconstantSide(repetition_.agrees_with_itself).empty();
  }
  [[nodiscard]] bool is_against_itself() const {
    return !repetition_.agrees_with_itself.own && !repetition_.agrees_with_itself.base;
  }
  [[nodiscard]] int runs() const {
    return is_deterministic() ? 1 : static_cast<int>(std::max(kUsualRepeats, options_.repeats));
  }

  [[nodiscard]] std::unique_ptr<KernelLog> Tapped(const Experiment& experiment, const Setup& setup,
                                                  const char* file) const {
    return RunTapped(experiment, options_, setup, options_.scratch / file,
                     {.may_die = HasDied(failure_), .patches = patches_});
  }

  void Tap(const Experiment& experiment) {
    options_.progress(
        fmt::format("watching every op of call {}", Number(experiment.calls.front())));
    logs_ = {};
    logs_ = AtOnce([&] { return Tapped(experiment, options_.replay.setup, "own values"); },
                   [&] { return Tapped(experiment, options_.base, "base values"); });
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
    if (explanation_.is_repeatability_test) {
      repetition_.agrees_with_itself = {false, false};
    } else {
      Tap(repetition_.experiment);
      if (TapsGave(repetition_.again)) return;
      repetition_ = Repeat(open_, failure_, symptom_, options_, file);
      if (is_deterministic()) return Tap(repetition_.experiment);
    }
    // With no steady side to hold it against, the setup is compared with itself.
    if (is_against_itself()) options_.base = options_.replay.setup;
    // The forks of one process are quick, but share their addresses, and so can hide a difference.
    constexpr int kForksFirst = 2, kNewWorkers = 4;
    for (int i = 0; i < runs(); ++i) {
      const bool is_new = i >= kForksFirst && i < kForksFirst + kNewWorkers;
      options_.trials = &options_.launchers->warm;
      if (is_new) options_.trials = &options_.launchers->fresh;
      Tap(repetition_.experiment);
      if (symptom_.ShowsIn(logs_.own->outcome, logs_.base->outcome)) break;
    }
  }

  void CheckTaps() {
    if (is_deterministic()) explanation_.taps_changed_nothing = TapsGave(repetition_.again);
    if (!symptom_.ShowsIn(logs_.own->outcome, logs_.base->outcome)) {
      explanation_.obstacle =
          "the difference did not appear again when the call was run with every op watched";
    } else if (logs_.own->is_cut_short || logs_.base->is_cut_short) {
      explanation_.obstacle = kTooManyOpsToTrace;
    }
  }

  [[nodiscard]] std::string WhyNotLocated() const {
    if (hid_values_) return kCannotReadGpu;
    if (EndDifferently(failure_.own, failure_.base))
      return "the call failed outside the graph's own ops";
    return "no op differs when it is run alone on the same inputs";
  }

  // Returns whether a culprit was found, and has been given the base's value for the next search.
  bool Search(const CallGraph& call, Evidence::Fragments fragments = Evidence::Fragments::kPlain) {
    hid_values_ = logs_.own->hid_values || logs_.base->hid_values;
    const Side lead = ChooseLead(*logs_.own, *logs_.base);
    Evidence evidence(call, *logs_.own, *logs_.base, lead, fragments);
    Laboratory laboratory(call, options_, Laboratory::Sides::kBoth, options_.scratch, runs());
    const Symptoms symptoms = FindSymptoms(evidence, symptom_, settled_);
    if (rounds_ > 0 && symptoms.values.empty()) {
      explanation_.has_all_culprits = !settled_.empty() && !has_hidden_culprits_ &&
                                      !EndDifferently(logs_.own->outcome, logs_.base->outcome);
      return false;
    }
    Locator locator(evidence, laboratory, options_, symptoms);
    const std::optional<Location> location =
        explanation_.obstacle.empty() ? locator.Locate() : std::nullopt;
    const FlatGraph::Node* compiled = CompiledCallIn(location, evidence.flow());
    const bool is_inside = compiled != nullptr && SearchInside(call.ScopeOf(*compiled));
    if (compiled == nullptr && fragments == Evidence::Fragments::kPlain && location &&
        !location->is_confirmed && location->found.can_run_alone &&
        call.FindOp("EnsureShape") != nullptr)
      return Search(call, Evidence::Fragments::kShaped);
    if (!location) return false;
    // An op that fails on equal inputs has been seen to, even if it cannot run alone.
    if (!location->is_confirmed && !(symptoms.endings.contains(location->found.result.step) &&
                                     !location->found.can_run_alone)) {
      if (!explanation_.culprit) explanation_.region = OpsIn(location->found, evidence);
      return false;
    }
    const bool is_new = is_inside || Accept(*location, evidence, laboratory, &locator);
    return symptoms.endings.empty() && is_deterministic() &&
           GiveBasesValue(location->found.result, is_new, symptoms, evidence);
  }

  // Returns whether the culprit's node is a new one.
  bool Accept(const Location& location, Evidence& evidence, Laboratory& laboratory,
              Locator* locator) {
    Culprit culprit =
        DescribeDifferenceAt(location, explanation_.call, evidence, laboratory, options_);
    if (!explanation_.culprit) {
      explanation_.culprit = culprit;
      explanation_.region.clear();
      MakeSmallCase(location, locator, evidence, laboratory);
    }
    return !options_.finds_all || AddCulprit(std::move(culprit), explanation_.culprits);
  }

  // An op that is a culprit for the second time gets the base's value in all of its runs.
  bool GiveBasesValue(ValueId id, bool is_new, const Symptoms& symptoms, Evidence& evidence) {
    if (!options_.finds_all) return false;
    const int node = evidence.flow().At(id.step).node;
    std::vector<ValueId> values = {id};
    for (const KernelRun* run :
         is_new ? std::vector<const KernelRun*>() : evidence.runs(evidence.lead()).Of(node))
      values.push_back({evidence.flow().StepOf(node, run), id.slot});
    std::map<const KernelRun*, Tensor> replacements;
    for (const ValueId value : values) {
      const KernelRun* run = evidence.RunOf(value.step, Side::kOwn);
      if (run != nullptr && run->OutputAt(id.slot) != nullptr &&
          evidence.IsShown(value, Side::kBase))
        replacements[run] = evidence.ValueOf(value, Side::kBase);
    }
    const size_t before = patches_.size() + settled_.size();
    AddPatches(*logs_.own, replacements, id.slot, patches_);
    // No kernel shows a variable's new value, but nothing in the call comes after a result.
    for (size_t i = 0; patches_.size() + settled_.size() == before && i < symptoms.names.size();
         ++i) {
      if (symptoms.values[i] == id) settled_.insert(symptoms.names[i]);
    }
    return patches_.size() + settled_.size() > before;
  }

  // Returns whether it named an op inside the compiled function.
  bool SearchInside(const std::string& scope) {
    if (!opened_.insert(scope).second) return true;
    options_.progress("watching every op of the call without XLA");
    Setup plain = options_.base;
    plain.settings["xla"] = plain.settings["grappler"] = "off";
    const auto log = RunTapped(repetition_.experiment, options_, plain,
                               options_.scratch / "plain values", {.may_die = HasDied(failure_)});
    const CallGraph call(repetition_.experiment, failure_.call, log->op_list,
                         CompiledCalls::kSpelledOut);
    Evidence evidence(call, *log, *log, Side::kBase, Evidence::Fragments::kCompiled);
    Laboratory laboratory(call, options_, Laboratory::Sides::kBoth, options_.scratch, runs());
    const std::vector<ValueId> symptoms = SymptomsInPlainRun(evidence, symptom_, failure_);
    CompiledSearch search(evidence, laboratory, options_, scope,
                          EndDifferently(failure_.own, failure_.base));
    size_t found = 0;
    while (const auto location = !log->is_cut_short && found < kMostCulprits
                                     ? search.Locate(symptoms)
                                     : std::nullopt) {
      Accept(*location, evidence, laboratory, nullptr);
      ++found;
      if (!options_.finds_all || !search.GiveBasesValue(location->culprit.region.result)) break;
    }
    has_hidden_culprits_ |= !search.has_agreed();
    explanation_.compilations += laboratory.fragments_run();
    if (found == 0) opened_.erase(scope);
    return found > 0;
  }

  // The difference may have come into the call inside a list, an optional, a table or a queue.
  void SearchUpstream(const std::vector<CallId>& calls) {
    const CallId noticed = explanation_.call;
    for (const CallId id : calls) {
      const Experiment experiment =
          IsolateCall(*open_(), {id}, EarlierCalls::kAll, options_.scratch / "earlier call");
      Tap(experiment);
      const CallGraph call(experiment, {id}, logs_.base->op_list,
                           CompiledCallsOn({options_.replay.setup, options_.base}));
      Evidence evidence(call, *logs_.own, *logs_.base, ChooseLead(*logs_.own, *logs_.base));
      Laboratory laboratory(call, options_, Laboratory::Sides::kBoth, options_.scratch);
      ObserveStoredValues(evidence, laboratory);
      Symptoms symptoms{StoredValues(evidence)};
      std::erase_if(symptoms.values,
                    [&](ValueId value) { return !IsGrossAt(evidence, value, options_.replay); });
      Locator locator(evidence, laboratory, options_, symptoms);
      const std::optional<Location> location = locator.Locate();
      if (!location || !location->is_confirmed) continue;
      explanation_.call = id;
      explanation_.step = 0;
      if (id != noticed) explanation_.noticed_in = noticed;
      Accept(*location, evidence, laboratory, &locator);
      if (!failure_.runs_graph) FindCause(call);
      return;
    }
  }

  void MakeSmallCase(const Location& location, Locator* locator, Evidence& evidence,
                     Laboratory& laboratory) {
    options_.progress("making a minimal recording");
    const StillShows shows = [&](const Both<Outcome>& alone) {
      return any_difference_.ShowsIn(alone.own, alone.base);
    };
    Suspect suspect = location.culprit;
    // Rounding shows only together with what amplifies it.
    if (location.amplifier && locator != nullptr) {
      suspect = {locator->BackToIdenticalValues(*location.amplifier)};
      RunAlone({&suspect, 1}, evidence, laboratory);
      if (options_.wants_small_case && suspect.alone && shows(*suspect.alone))
        suspect = Shrink(suspect, shows, evidence, laboratory);
    }
    explanation_.small_case =
        TrySmallCase(suspect, shows, explanation_.base_version, options_, evidence, laboratory);
  }

  void FindCause(const CallGraph& call) {
    Settings::Values recorded =
        Settings::Describe(call.call().config(), call.call().session->process.environment);
    if (call.call().session->has_gpu) recorded[kTf32] = call.call().uses_tf32 ? "on" : "off";
    const CauseFinder::Variation variation{runs(), is_against_itself()};
    CauseFinder whole(repetition_.experiment, symptom_, options_, repetition_.again, variation);
    // Uninitialised memory and races depend on all that runs beside them, so only a repeatable
    // difference is searched in the small case.
    if (const std::optional<SmallCase>& small = explanation_.small_case;
        small && is_deterministic()) {
      explanation_.cause = CauseFinder({small->file, {small->call}}, any_difference_, options_,
                                       small->outcomes, variation)
                               .Find(recorded);
      if (explanation_.cause.empty()) return;
      if (failure_.runs_graph) explanation_.cause = whole.IntoTf32(explanation_.cause);
      explanation_.cause_removes_all = !failure_.runs_graph || whole.Removes(explanation_.cause);
      return;
    }
    // A race that does not show again would seem to go away with any setting.
    explanation_.is_too_rare = !is_deterministic() && whole.Removes({});
    if (explanation_.is_too_rare || !failure_.runs_graph) return;
    explanation_.cause = whole.IntoTf32(whole.Find(recorded));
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

  bool hid_values_ = false;
  std::optional<SmallCase> whole_call_;
  // For finding all culprits.
  size_t rounds_ = 0;
  // A compiled function got the base's values, and may hold more.
  bool has_hidden_culprits_ = false;
  Patches patches_;
  std::set<std::string> settled_;  // The results that are themselves culprits.
  std::set<std::string> opened_;   // The scopes of the compiled functions whose culprits are known.
};

}  // namespace

void Investigate(const SourceOpener& open, const ExplainOptions& options, const Failure& failure,
                 Explanation& explanation) {
  Inquiry(open, options, failure, explanation).Run();
}

void InvestigateSnapshot(const SourceOpener& open, const ExplainOptions& options,
                         const Failure& failure, Explanation& explanation) {
  Inquiry(open, options, failure, explanation).RunOnSnapshot();
}

}  // namespace tfreplay
