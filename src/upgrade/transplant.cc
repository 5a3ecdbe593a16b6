#include "upgrade/transplant.h"

#include <fmt/core.h>

#include "compare/mailbox.h"
#include "pairing/causes.h"
#include "upgrade/pair_doubts.h"
#include "upgrade/pair_referee.h"
#include "upgrade/variance_correction.h"

namespace tfreplay {
namespace {

using Turns = MailboxOf<Turn>;

// Gathers one run's turn in each pair. A call is compared with its own results, since the recorded
// ones came from other random numbers or weights.
class TurnProbe : public ReplayProbe {
 public:
  TurnProbe(const RunPairs& runs, TwoRuns::Run run) {
    for (const CallPair& pair : runs.calls) {
      const Sketch& call = run == TwoRuns::Run::kFirst ? runs.First(pair) : runs.Second(pair);
      if (call.computes()) pairs_[call.id] = pairs_[call.last_call()] = {&pair, &call};
    }
  }

  [[nodiscard]] Reference reference() const override { return Reference::kBase; }

  void Sending(const RunningCall& call, RuntimeCall& command) override {
    variables_.Note(call, command.request);
    const auto found = pairs_.find(call.ticket);
    if (found == pairs_.end() || found->second.second->id != call.ticket) return;
    const std::vector<Variable> changes = Begin(*found->second.first, variables_.TakeUsed(call));
    if (const Status status = variables_.Write(call, changes);
        !status.ok() && !call.process->runtime->death())
      throw Error(fmt::format(
          "the old run's weights could not be given to call {} ({}); use `tfreplay diff` instead",
          Number(call.id), status.ToString()));
    variables_.Note(call, command.request);
    open_[call.id].start = {call.id, variables_.Used(call)};
  }

  void Judging(RunningCall& call, const RuntimeReply& reply) override {
    HoldAgainst(outcome_.emplace(OutcomeOf(call, reply, variables_)), call);
  }

  void Concluded(const RunningCall& call, const Finding* worst) override {
    variables_.TakeUsed(call);
    Outcome outcome = std::exchange(outcome_, std::nullopt).value_or(Unanswered(worst));
    const auto found = pairs_.find(call.ticket);
    if (found == pairs_.end()) return;
    const auto [pair, sketch] = found->second;
    Turn& turn = open_[sketch->id];
    if (call.ticket == sketch->id) {
      turn.outcome = std::move(outcome);
    } else {
      turn.TakeOutputsOf(std::move(outcome), *sketch);
    }
    if (call.ticket == sketch->last_call())
      End(*pair, std::move(open_.extract(sketch->id).mapped()));
  }

 private:
  // Returns the variables to set.
  virtual std::vector<Variable> Begin(const CallPair& pair, const std::vector<Variable>& used) = 0;
  virtual void End(const CallPair& pair, Turn turn) = 0;

  std::map<CallId, std::pair<const CallPair*, const Sketch*>> pairs_;
  Variables variables_;
  std::optional<Outcome> outcome_;
  std::map<CallId, Turn> open_;
};

class OldRunProbe final : public TurnProbe {
 public:
  OldRunProbe(const RunPairs& runs, Turns& turns)
      : TurnProbe(runs, TwoRuns::Run::kFirst), runs_(runs), turns_(turns) {}

  [[nodiscard]] bool is_done() const override { return turns_.is_closed(); }

 private:
  std::vector<Variable> Begin(const CallPair& /*pair*/,
                              const std::vector<Variable>& /*used*/) override {
    return {};
  }
  void End(const CallPair& pair, Turn turn) override {
    turns_.Post(runs_.First(pair).id, std::move(turn));
  }

  const RunPairs& runs_;
  Turns& turns_;
};

class NewRunProbe final : public TurnProbe {
 public:
  NewRunProbe(const TwoRuns& runs, const ExplainOptions& options, Turns& turns,
              TransplantResult& result)
      : TurnProbe(runs.pairs, TwoRuns::Run::kSecond),
        runs_(runs.pairs),
        options_(options),
        turns_(turns),
        result_(result),
        judge_(options.replay, Reference::kFirstFile, findings_, result.replay),
        lock_(runs.pairs),
        referee_(runs, options) {}

  [[nodiscard]] bool is_done() const override { return result_.failure.has_value(); }

  // `why` is the new run's own replay, which says what kept any calls from running.
  void Finish(const ReplayResult& why) {
    result_.replay.total_calls = std::ranges::count_if(
        runs_.calls, [&](const CallPair& pair) { return runs_.First(pair).computes(); });
    if (!result_.failure && judged_ < result_.replay.total_calls) {
      findings_.BlameFile(
          findings_.Add(FindingCode::kCallNotRun,
                        "the new run's calls could not all be replayed" +
                            (why.findings.empty() ? "" : ": " + why.findings.front().message)),
          result_.replay.total_calls - judged_);
    }
    result_.other_weights = lock_.other_weights();
    judge_.Finish();
  }

 private:
  const Turn& OldTurn(const CallPair& pair) {
    const auto [entry, is_new] = old_turns_.try_emplace(pair.first);
    if (is_new)
      entry->second =
          turns_.Take(runs_.First(pair).id).value_or(Turn{.outcome = Unanswered(nullptr)});
    return entry->second;
  }

  std::vector<Variable> Begin(const CallPair& pair, const std::vector<Variable>& used) override {
    options_.progress(fmt::format("running the new graph on the weights and inputs of call {}",
                                  Number(runs_.First(pair).id)));
    return lock_.Changes(pair, OldTurn(pair), used);
  }

  void End(const CallPair& pair, Turn turn) override {
    const Both<Turn> turns{std::move(turn), OldTurn(pair)};
    old_turns_.erase(pair.first);
    const Sketch& call = runs_.First(pair);
    Signature& signature = signatures_[call.role()];
    signature.targets = {"for " + std::string(RoleName(call.role()))};
    JudgedCall judged{call.id,
                      call.is_stretch ? CallKind::kEagerOps
                      : call.is_eager ? CallKind::kExecute
                                      : CallKind::kRun,
                      CallId::kNone, &signature};
    judged.updated_variables = call.role() == Role::kTraining ? 1 : 0;
    std::vector<PairedValue> failed;
    if (ReviewEndings(pair, turns, judged)) failed = ReviewValues(pair, turns, judged);
    judge_.Conclude(judged);
    ++judged_;
    if (judged.verdict >= Verdict::kDiverged && !result_.failure)
      result_.failure = {pair, turns, std::move(failed)};
  }

  // Returns whether both calls did their work.
  bool ReviewEndings(const CallPair& pair, const Both<Turn>& turns, JudgedCall& judged) {
    const auto blame = [&](FindingCode code, const std::string& message,
                           const std::string& remedy = "") {
      judge_.Blame(judged, findings_.Add(code, message, remedy));
      return false;
    };
    for (const auto& [turn, run] : {std::pair(&turns.base, "old"), std::pair(&turns.own, "new")}) {
      if (const std::optional<Finding>& why =
              turn->outcome.unanswered ? turn->outcome.unanswered : turn->outcome.doubt)
        return blame(why->code, fmt::format("in the {} run: {}", run, why->message), why->remedy);
    }
    const Status& old_status = turns.base.outcome.response.status;
    if (!old_status.ok() && !runs_.First(pair).has_failed)
      return blame(FindingCode::kFailsOnBoth,
                   "with other random numbers, the old graph " + turns.base.outcome.Ending());
    if (old_status.code == turns.own.outcome.response.status.code) {
      judge_.CountRun(old_status);
      return DidItsWork(turns.base.outcome);
    }
    // One Keras ends an epoch with OutOfRange, and another without.
    if (old_status.code == Code::kOutOfRange && DidItsWork(turns.own.outcome))
      return blame(FindingCode::kUnpairedCall, "only the old run's call ends with OutOfRange",
                   "give the dataset a known length, as with `assert_cardinality`");
    const bool fits = runs_.First(pair).rows == runs_.Second(pair).rows;
    return blame(fits ? FindingCode::kErrorChanged : FindingCode::kUnpairedCall,
                 fmt::format("on the same weights and inputs, the new graph {}\nthe old one {}",
                             turns.own.outcome.Ending(), turns.base.outcome.Ending()),
                 fits ? "" : "give both runs one batch size");
  }

  std::vector<PairedValue> ReviewValues(const CallPair& pair, const Both<Turn>& turns,
                                        JudgedCall& judged) {
    result_.paired_weights = std::max<uint64_t>(result_.paired_weights, pair.weights->pairs.size());
    const PairedValues paired = PairValuesOf(runs_, pair, turns);
    const PairDoubts doubts = FindPairDoubts(runs_, pair, paired, findings_);
    const bool uses_sums = std::ranges::any_of(
        runs_.First(pair).flow->uses,
        [](const CallFlow::Use& use) { return use.is_state && (use.holds_data() || !use.after); });
    const auto excuse_for = [&](const PairedValue& value) {
      if (value.is_guess) return AddLoneTotal(value.name, findings_);
      const bool may_show_sum = uses_sums && (value.is_total || !value.is_weight());
      return doubts.excuse == FindingId::kNone && may_show_sum ? why_sums_differ_ : doubts.excuse;
    };
    for (const FindingId gap : doubts.gaps) judge_.Blame(judged, gap);
    referee_.Open(pair, turns);
    std::vector<PairedValue> failed;
    for (const PairedValue& value : paired.values) {
      if (LacksOnlySmallCorrection(value, *runs_.First(pair).flow)) {
        result_.uncorrected_variances.insert(value.name);
        continue;
      }
      const auto find_grounds = [&] {
        return Grounds{.start = value.start,
                       .appeal = [&](const Tensor& /*expected*/, const Tensor& /*actual*/,
                                     Yardstick& /*yardstick*/) { return referee_.Rule(value); }};
      };
      const auto agreement = judge_.JudgeValue(
          judged, {value.name,
                   value.values.base.value,
                   value.values.own.value,
                   value.is_weight() ? Compared::Role::kVariable : Compared::Role::kOutput,
                   {.mismatch = excuse_for(value)},
                   find_grounds});
      if (agreement > Agreement::kClose) failed.push_back(value);
    }
    if (uses_sums && !failed.empty() && doubts.excuse != FindingId::kNone)
      why_sums_differ_ = doubts.excuse;
    lock_.PairSlots(pair, turns, referee_);
    lock_.NoteJudged(paired.values);
    return failed;
  }

  const RunPairs& runs_;
  const ExplainOptions& options_;
  Turns& turns_;
  TransplantResult& result_;
  Findings findings_;
  Judge judge_;
  StateLock lock_;
  PairReferee referee_;
  std::map<size_t, Turn> old_turns_;  // Of the open pairs.
  std::map<Role, Signature> signatures_;
  uint64_t judged_ = 0;
  // An excused difference stays in the sums that it has reached.
  FindingId why_sums_differ_ = FindingId::kNone;
};

// Whichever replay ends first lets the other go.
ReplayResult ReplayRun(const TwoRuns& runs, TwoRuns::Run run, const ExplainOptions& options,
                       ReplayProbe& probe, Turns& turns) {
  const std::unique_ptr<Turns, void (*)(Turns*)> closer(&turns, [](Turns* box) { box->Close(); });
  const ReplayOptions own{
      .setup = run == TwoRuns::Run::kFirst ? options.base : options.replay.setup,
      .timeout_seconds = options.replay.timeout_seconds,
      .allow_read = options.replay.allow_read,
      .load_libraries = options.replay.load_libraries};
  return Replay(*runs.Transplanted(run), own, *options.trials, &probe);
}

}  // namespace

TransplantResult Transplant(const TwoRuns& runs, const ExplainOptions& options) {
  TransplantResult result;
  Turns turns;
  OldRunProbe old_probe(runs.pairs, turns);
  NewRunProbe new_probe(runs, options, turns, result);
  new_probe.Finish(
      AtOnce([&] { return ReplayRun(runs, TwoRuns::Run::kSecond, options, new_probe, turns); },
             [&] { return ReplayRun(runs, TwoRuns::Run::kFirst, options, old_probe, turns); })
          .own);
  return result;
}

}  // namespace tfreplay
