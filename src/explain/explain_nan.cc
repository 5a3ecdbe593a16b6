#include <fmt/core.h>

#include "compare/isolation.h"
#include "core/op_names.h"
#include "core/tap_events.h"
#include "explain/culprit.h"
#include "explain/culprit_report.h"
#include "explain/data_origin.h"
#include "explain/explain.h"
#include "explain/nan_path.h"
#include "explain/nan_scan.h"
#include "explain/neighbourhood.h"
#include "explain/stored_values.h"
#include "explain/symptoms.h"
#include "explain/upstream.h"
#include "explain/user_terms.h"
#include "replay/invocation_calls.h"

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

// The function is cut out as a recording of its own. Returns whether that names an op.
bool TraceInvocation(const SourceOpener& open, ExplainOptions options,
                     const DatasetInvocation& invocation, Explanation& whole) {
  const fs::path file = options.scratch / "invocation";
  if (!IsolateInvocation(*open(), invocation, file)) return false;
  options.replay.calls = {};
  options.replay.on_unused_tolerance = [](const std::string& /*name*/) {};
  Explanation inner = ExplainNan([&] { return Recording::Open(file); }, options);
  if (!inner.culprit || !inner.nan) return false;
  whole.result = inner.result;
  whole.is_in_dataset_function = true;
  whole.obstacle.clear();
  whole.culprit = std::move(inner.culprit);
  whole.nan = std::move(inner.nan);
  whole.small_case = std::move(inner.small_case);
  whole.nan->first_seen =
      "the result of the dataset function " + DatasetFunctionLabel(invocation.name);
  return true;
}

// Traces one sighting of a NaN or an infinity back to the op that made it.
class NanInquiry {
 public:
  // Where the search starts: at the sighted value, or at what an earlier call stored for it.
  enum class From { kSighting, kStoredValue };

  NanInquiry(const SourceOpener& open, ExplainOptions options, Sighting sighting,
             Explanation& explanation, From from = From::kSighting)
      : open_(open),
        options_(std::move(options)),
        sighting_(std::move(sighting)),
        explanation_(explanation),
        from_(from) {}

  // Returns false if the value is harmless.
  bool Run() {
    if (!Tap())
      return Fail("the value did not appear again when the call was run with every op watched");
    if (log_->is_cut_short) return Fail(kTooManyOpsToTrace);
    const CallGraph call(experiment_, sighting_.call, log_->op_list,
                         CompiledCallsOn({options_.replay.setup}));
    Evidence evidence(call, *log_, *log_, Side::kOwn);
    Laboratory laboratory(call, options_, Laboratory::Sides::kOwnOnly, options_.scratch);
    const ValueId start = Start(evidence);
    if (from_ == From::kStoredValue && start == ValueId{}) return false;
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
      const auto is_compiled = [&](ValueId id) {
        const std::vector<int> steps = TappedRegionOf(evidence, id).steps;
        return std::ranges::any_of(
            steps, [&](int step) { return evidence.flow().NodeOf(step).is_compiled; });
      };
      // A compiled function may have dropped the poison of its input, and made its own.
      if (std::ranges::any_of(path, is_compiled)) {
        if (const std::optional<bool> is_harmful = RunUncompiled()) return *is_harmful;
      }
      if (origin.kind < Step::Kind::kFeed)
        return Fail("no op of the call was seen to make the value");
      if (TakesFromOutside(evidence, path.back())) return FollowOutside(evidence, laboratory, path);
      if (IsIntended(evidence, path)) return false;
      Suspect suspect{TappedRegionOf(evidence, path.back())};
      options_.progress("running " + evidence.NameOf(path.back()) + " alone");
      RunAlone({&suspect, 1}, evidence, laboratory);
      if (round < kMostNanRounds && suspect.alone &&
          !Holds(ResultOf(suspect.alone->own), sighting_.poison) &&
          DistrustInputs(evidence, suspect.region))
        continue;
      if (suspect.alone && !Holds(ResultOf(suspect.alone->own), sighting_.poison)) {
        explanation_.region = OpsIn(suspect.region, evidence);
        return Fail("no op makes the value when it is run alone");
      }
      Describe(evidence, laboratory, path, std::move(suspect));
      return true;
    }
  }

 private:
  bool Fail(const std::string& obstacle) {
    explanation_.result = Result::kNotLocated;
    explanation_.obstacle = log_->hid_values ? kCannotReadGpu : obstacle;
    return true;
  }

  // Returns nothing if that does not find the op.
  std::optional<bool> RunUncompiled() {
    ExplainOptions plain = options_;
    plain.replay.setup.settings["xla"] = plain.base.settings["xla"] = "off";
    plain.scratch /= "plain";
    fs::create_directories(plain.scratch);
    Explanation attempt = explanation_;
    const bool is_harmful = NanInquiry(open_, plain, sighting_, attempt, from_).Run();
    if (attempt.culprit) {
      attempt.setups = {plain.base, plain.base};
      attempt.notes.emplace_back(
          "the jit_compile function was run without XLA, and gives the same value then");
    } else if (is_harmful) {
      plain.replay.setup = options_.replay.setup;
      plain.replay.calls = {Number(sighting_.call.id), Number(sighting_.call.id)};
      attempt = ExplainDifference(open_, plain);
      if (!attempt.culprit) return std::nullopt;
      attempt.step = sighting_.step;
      attempt.notes.emplace_back(
          "the value appears only with XLA, so the base is this setup with xla=off");
    }
    explanation_ = std::move(attempt);
    return is_harmful;
  }

  // The poison came with a dataset's element, or out of something that an earlier call filled.
  bool FollowOutside(Evidence& evidence, Laboratory& laboratory, const std::vector<ValueId>& path) {
    const CallId call = sighting_.call.id;
    const DataOrigin data =
        FindDataOrigin(*open_(), call, evidence.AnyValueOf(path.back()), sighting_.poison);
    explanation_.step = data.step;
    if (!data.is_same_row) {
      const auto poisoner = FindPoisoner(*open_(), call, sighting_.poison);
      if (poisoner && TraceInvocation(open_, options_, *poisoner, explanation_)) return true;
    }
    for (const CallId id : data.is_same_row || from_ == From::kStoredValue
                               ? std::vector<CallId>()
                               : UpstreamGraphsOf(*open_(), call)) {
      ExplainOptions own_folder = options_;
      own_folder.scratch /= "earlier";
      fs::create_directories(own_folder.scratch);
      Explanation earlier = explanation_;
      NanInquiry(open_, own_folder, {{id}, sighting_.poison}, earlier, From::kStoredValue).Run();
      if (!earlier.culprit) continue;
      explanation_ = std::move(earlier);
      std::tie(explanation_.call, explanation_.noticed_in, explanation_.step) =
          std::tuple(id, call, 0);
      return true;
    }
    Describe(evidence, laboratory, path, {TappedRegionOf(evidence, path.back())});
    if (explanation_.nan) explanation_.nan->data = data;
    return true;
  }

  bool Tap() {
    options_.progress(fmt::format("watching every op of call {}", Number(sighting_.call.id)));
    for (const EarlierCalls earlier : {EarlierCalls::kFew, EarlierCalls::kAll}) {
      if (from_ == From::kStoredValue && earlier == EarlierCalls::kFew) continue;
      experiment_ = IsolateCall(*open_(), sighting_.call, earlier, options_.scratch / "call");
      log_ = RunTapped(experiment_, options_, options_.replay.setup, options_.scratch / "values");
      if (from_ == From::kStoredValue || Shows(log_->outcome, sighting_)) return true;
    }
    return false;
  }

  ValueId Start(Evidence& evidence) {
    if (from_ == From::kStoredValue) {
      const std::vector<ValueId> stored = StoredValues(evidence);
      const auto first = std::ranges::find_if(
          stored, [&](ValueId id) { return Holds(evidence.AnyValueOf(id), sighting_.poison); });
      return first != stored.end() ? *first : ValueId{};
    }
    if (!sighting_.value) {
      const std::vector<int> steps = FatalSteps(evidence);
      return {steps.empty() ? 0 : steps.front()};
    }
    const Tensor& tapped = log_->outcome.Find(*sighting_.value)->value;
    const ValueId id = evidence.flow().Find(*sighting_.value).value;
    if (evidence.flow().At(id.step).kind == Step::Kind::kOp) evidence.Observe(id, {tapped, tapped});
    explanation_.taps_changed_nothing =
        DistanceBetween(tapped, sighting_.value->value).is_identical;
    return id;
  }

  // Whether the op reads from an iterator, a queue, a table, a list or an optional.
  static bool TakesFromOutside(Evidence& evidence, ValueId origin) {
    const std::string op = evidence.OpOf(origin.step);
    const OutsideKind kind = OutsideKindOf(op);
    return kind == OutsideKind::kIterator || kind == OutsideKind::kQueue ||
           (StartsWithOneOf(op, {"Optional", "TensorList", "LookupTable"}) &&
            !TappedRegionOf(evidence, origin).can_run_alone);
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
    if (explanation_.culprit->is_feed)
      trace.data = {.index_in_call = FirstPoisoned(evidence.AnyValueOf(path.back()), poison)};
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
    if (from_ == From::kStoredValue) return "what the call stores for later calls";
    if (!sighting_.value)
      return "an op that refuses it, such as CheckNumerics or a histogram summary";
    const NamedValue& value = *sighting_.value;
    if (value.kind == NamedValue::Kind::kHandedOut) return value.name;
    return (value.kind == NamedValue::Kind::kVariable ? "variable " : "output ") + value.name;
  }

  const SourceOpener& open_;
  const ExplainOptions options_;
  const Sighting sighting_;
  Explanation& explanation_;
  const From from_;
  Experiment experiment_;
  std::unique_ptr<KernelLog> log_;
};

// The first call that sent the poison to a collective, in another process than `receiver`'s. kNone
// if there is none.
CallId FindSender(Recording& source, Poison poison, CallId receiver) {
  ProcessId own = ProcessId::kNone;
  source.Rewind(TensorValues::kRead);
  while (const std::optional<Event> event = source.Next()) {
    if (const auto* begin = std::get_if<CallBegin>(&*event);
        begin != nullptr && begin->id == receiver)
      own = begin->process;
    const auto* taken = std::get_if<ValueTaken>(&*event);
    if (taken != nullptr && taken->value.kind == OutsideKind::kCollective &&
        taken->process != own && AnyHolds(taken->value.inputs, poison))
      return taken->call;
  }
  return CallId::kNone;
}

// The recording may hold the other workers too.
Explanation FollowToSender(const SourceOpener& open, ExplainOptions options, Poison poison,
                           Explanation received) {
  const CallId sender = FindSender(*open(), poison, received.call);
  if (sender != CallId::kNone && options.replay.calls.first != options.replay.calls.last) {
    options.replay.calls = {Number(sender), Number(sender)};
    options.scratch /= "sender";
    fs::create_directories(options.scratch);
    if (Explanation sent = ExplainNan(open, options); sent.culprit) return sent;
  }
  received.notes.emplace_back(
      "that op got no such value from this worker, so it came from another worker or from their "
      "sum; run "
      "`tfreplay explain --nan` on the other workers' recordings");
  return received;
}

}  // namespace

Explanation ExplainNan(const SourceOpener& open, ExplainOptions options) {
  options.base = options.replay.setup;
  NanScan scan = ScanForNans(*open(), options);
  Explanation explanation{.replay = std::move(scan.replay),
                          .setups = {options.base, options.base},
                          .is_about_nans = true};
  for (const Sighting& sighting : scan.sightings) {
    explanation.call = sighting.call.id;
    explanation.step = sighting.step;
    if (NanInquiry(open, options, sighting, explanation).Run()) {
      AddUserTerms(*open(), explanation);
      if (!explanation.culprit || !IsCollective(explanation.culprit->op)) return explanation;
      return FollowToSender(open, options, sighting.poison, std::move(explanation));
    }
    explanation.notes.push_back(
        fmt::format("in call {}, {} has infinities that the program put there itself",
                    Number(sighting.call.id), sighting.value ? sighting.value->name : "a value"));
  }
  explanation.call = CallId::kNone;
  explanation.taps_changed_nothing.reset();
  explanation.obstacle = scan.doubt;
  explanation.step = 0;
  if (!scan.doubt.empty()) explanation.result = Result::kNotLocated;
  if (scan.hidden_poisoner && TraceInvocation(open, options, *scan.hidden_poisoner, explanation))
    AddUserTerms(*open(), explanation);
  return explanation;
}

}  // namespace tfreplay
