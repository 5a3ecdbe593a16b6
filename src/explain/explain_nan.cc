#include <fmt/core.h>

#include "compare/isolation.h"
#include "explain/culprit.h"
#include "explain/explain.h"
#include "explain/nan_path.h"
#include "explain/neighbourhood.h"
#include "explain/symptoms.h"

namespace tfreplay {
namespace {

using Result = Explanation::Result;

constexpr int kMostNanRounds = 8;

bool Shows(const Outcome& outcome, const Sighting& sighting) {
  if (!sighting.value) return !outcome.response.status.ok();
  const NamedValue* again = outcome.Find(*sighting.value);
  return again != nullptr && Holds(again->value, sighting.poison);
}

// The region did not reproduce the NaN from these inputs, so an optimiser may have given their
// names to other values. Returns whether any input is newly distrusted.
bool DistrustInputs(Evidence& evidence, const Region& region) {
  bool is_news = false;
  for (const ValueId input : region.inputs) {
    if (evidence.WasRewritten(input.step)) is_news |= evidence.Distrust(input);
  }
  return is_news;
}

// Traces one sighting of a NaN or an infinity back to the op that made it.
class NanInquiry {
 public:
  NanInquiry(const ExplainOptions& options, const Sighting& sighting, Explanation& explanation)
      : options_(options), sighting_(sighting), explanation_(explanation) {}

  // Returns false if the value is harmless.
  bool Run(const SourceOpener& open) {
    if (!Tap(open))
      return Fail("the value did not appear again when the call was run with every op watched");
    if (log_->is_cut_short)
      return Fail("the call runs too many ops to trace; record a smaller call");
    const CallGraph call(experiment_, sighting_.call, log_->op_list);
    Evidence evidence(call, *log_, *log_, Side::kOwn);
    Laboratory laboratory(call, options_, Laboratory::Sides::kOwnOnly, options_.scratch);
    const ValueId start = Start(evidence);
    std::set<ValueId> cleared;
    for (int round = 1;; ++round) {
      const std::vector<ValueId> path = FollowBack(evidence, start, sighting_.poison, cleared);
      const auto turn =
          WrongTurnIn(path, sighting_.poison, cleared, options_.replay.setup, evidence, laboratory);
      if (turn && round < kMostNanRounds) {
        cleared.insert(*turn);
        continue;
      }
      const Step& origin = evidence.flow().At(path.back().step);
      if (origin.kind < Step::Kind::kFeed || ComesFromEarlierCall(evidence, path.back()))
        return Fail("the value entered the call inside a list, an optional or a dataset");
      if (IsIntended(evidence, path)) return false;
      Suspect suspect{TappedRegionOf(evidence, path.back())};
      options_.progress("running " + evidence.NameOf(path.back()) + " alone");
      RunAlone({&suspect, 1}, evidence, laboratory);
      if (round < kMostNanRounds && suspect.alone &&
          !Holds(ResultOf(suspect.alone->own), sighting_.poison) &&
          DistrustInputs(evidence, suspect.region))
        continue;
      Describe(evidence, laboratory, path, std::move(suspect));
      return true;
    }
  }

 private:
  bool Fail(const std::string& obstacle) {
    explanation_.result = Result::kNotLocated;
    explanation_.obstacle = log_->used_gpu ? "tensors on a GPU cannot be watched" : obstacle;
    return true;
  }

  bool Tap(const SourceOpener& open) {
    options_.progress(fmt::format("watching every op of call {}", Number(sighting_.call.id)));
    for (const EarlierCalls earlier : {EarlierCalls::kFew, EarlierCalls::kAll}) {
      experiment_ = IsolateCall(*open(), sighting_.call, earlier, options_.scratch / "call");
      log_ = RunTapped(experiment_, options_, options_.replay.setup, options_.scratch / "values");
      if (Shows(log_->outcome, sighting_)) return true;
    }
    return false;
  }

  ValueId Start(Evidence& evidence) {
    if (!sighting_.value) {
      const std::vector<int> steps = FatalSteps(evidence, Side::kOwn);
      return {steps.empty() ? 0 : steps.front()};
    }
    const Tensor& tapped = log_->outcome.Find(*sighting_.value)->value;
    const ValueId id = evidence.flow().Find(*sighting_.value).value;
    if (evidence.flow().At(id.step).kind == Step::Kind::kOp) evidence.Observe(id, {tapped, tapped});
    explanation_.taps_changed_nothing =
        DistanceBetween(tapped, sighting_.value->value).is_identical;
    return id;
  }

  static bool ComesFromEarlierCall(Evidence& evidence, ValueId origin) {
    return evidence.OpOf(origin.step) == "OptionalGetValue" &&
           evidence.flow().Expanded(origin.step).inputs.front() == ValueId{};
  }

  // Whether the program wrote the infinity on purpose, as a mask or the start of a running minimum.
  bool IsIntended(Evidence& evidence, const std::vector<ValueId>& path) const {
    if (sighting_.poison == Poison::kNan || !sighting_.value) return false;
    const ValueId origin = path.back();
    const Step::Kind kind = evidence.flow().At(origin.step).kind;
    const bool is_only_stored =
        path.size() <= 2 && ReplacesValue(evidence.OpOf(path.front().step)) &&
        std::ranges::none_of(sighting_.call.variables,
                             [](const Variable& one) { return one.value.has_value(); });
    const bool is_kept_as_it_is = sighting_.value->kind == NamedValue::Kind::kVariable ||
                                  LooksLikeMask(sighting_.value->value);
    if (kind == Step::Kind::kFeed)
      return is_only_stored || (is_kept_as_it_is && LooksLikeMask(evidence.AnyValueOf(origin)));
    // If the scan began at call 1, it has checked a variable's infinity at the call that wrote it.
    return ((kind == Step::Kind::kVariable && options_.replay.calls.first == 1) ||
            evidence.OpOf(origin.step) == "Const") &&
           (is_kept_as_it_is || path.size() <= 2);
  }

  void Describe(Evidence& evidence, Laboratory& laboratory, const std::vector<ValueId>& path,
                Suspect suspect) {
    const Poison poison = sighting_.poison;
    const StillShows shows = [poison](const Both<Outcome>& alone) {
      return Holds(ResultOf(alone.own), poison);
    };
    const Region found = suspect.region;
    const bool is_confirmed = suspect.alone && shows(*suspect.alone);
    if (is_confirmed) suspect = Shrink(suspect, shows, evidence, laboratory);

    explanation_.result = Result::kFound;
    explanation_.culprit.emplace(DescribeCulprit(evidence, found, suspect.region)).is_confirmed =
        is_confirmed;
    if (options_.replay.wants_charts)
      explanation_.culprit->neighbourhood =
          NeighbourhoodOf(evidence, suspect.region.result, options_.replay, true);
    NanTrace& trace = explanation_.nan.emplace(
        NanTrace{poison == Poison::kNan ? "NaN" : "infinity", FirstSeen()});
    if (suspect.region.result != path.back())
      trace.path.push_back(NameStep(evidence, suspect.region.result));
    for (auto id = path.rbegin(); id != path.rend(); ++id)
      trace.path.push_back(NameStep(evidence, *id));
    if (const auto infinite = poison == Poison::kNan
                                  ? PoisonedInputOf(evidence, path.back(), Poison::kInfinity)
                                  : std::nullopt)
      trace.infinity_origin =
          NameStep(evidence, FollowBack(evidence, *infinite, Poison::kInfinity).back());
    if (explanation_.culprit->is_feed && explanation_.replay.stateless_ops > 0)
      explanation_.notes.emplace_back(
          "the value may come from an eager op that this recording leaves out; record the program "
          "again");

    if (!options_.wants_small_case) return;
    explanation_.small_case = TrySmallCase(suspect, shows, explanation_.replay.tensorflow_version,
                                           options_, evidence, laboratory);
    if (!explanation_.small_case)
      explanation_.small_case = WholeCallCase(experiment_, evidence.flow().call(), log_->outcome);
  }

  [[nodiscard]] std::string FirstSeen() const {
    if (!sighting_.value)
      return "an op that refuses it, such as CheckNumerics or a histogram summary";
    const NamedValue& value = *sighting_.value;
    if (value.kind == NamedValue::Kind::kHandedOut) return value.name;
    return (value.kind == NamedValue::Kind::kVariable ? "variable " : "output ") + value.name;
  }

  const ExplainOptions& options_;
  const Sighting& sighting_;
  Explanation& explanation_;
  Experiment experiment_;
  std::unique_ptr<KernelLog> log_;
};

}  // namespace

Explanation ExplainNan(const SourceOpener& open, ExplainOptions options) {
  options.base = options.replay.setup;
  NanScan scan = ScanForNans(*open(), options);
  Explanation explanation{.replay = std::move(scan.replay),
                          .setups = {options.base, options.base},
                          .is_about_nans = true};
  for (const Sighting& sighting : scan.sightings) {
    explanation.call = sighting.call.id;
    if (NanInquiry(options, sighting, explanation).Run(open)) return explanation;
    explanation.notes.push_back(
        fmt::format("in call {}, {} has infinities that the program put there itself",
                    Number(sighting.call.id), sighting.value ? sighting.value->name : "a value"));
  }
  explanation.call = CallId::kNone;
  explanation.taps_changed_nothing.reset();
  explanation.obstacle = scan.doubt;
  if (!scan.doubt.empty()) explanation.result = Result::kNotLocated;
  return explanation;
}

}  // namespace tfreplay
