#include "upgrade/check.h"

#include <fmt/core.h>

#include "base/text.h"
#include "compare/compare_setups.h"
#include "explain/explain.h"
#include "replay/coverage.h"
#include "replay/file_omissions.h"
#include "runtime/base_setup.h"

namespace tfreplay {
namespace {

using Cause = CheckResult::Cause;

bool EndedWell(const Outline& run) {
  return run.end && run.end->exit_code == 0 && run.end->signal == 0;
}

std::string EndingOf(const Outline& run) {
  return run.end ? ExitStatus{run.end->exit_code, run.end->signal}.ToString() : "no recorded end";
}

uint64_t ComputingCalls(const Outline& run) {
  return std::ranges::count_if(run.calls, &Sketch::computes);
}

// The first call of a graph also optimises it. Neighbouring calls meet the same load on the
// machine, and so are not independent samples. They are summed in groups.
std::optional<RatioEstimate> TimeRatioOf(const RunPairs& runs) {
  constexpr size_t kMostGroups = 24;
  std::set<std::pair<size_t, Role>> seen_first;
  std::set<const CallFlow*> seen_second;
  std::vector<Both<int64_t>> times;
  for (const CallPair& pair : runs.calls) {
    const Sketch& a = runs.First(pair);
    const Sketch& b = runs.Second(pair);
    const bool is_first = seen_first.emplace(a.flow->arithmetic, a.role()).second;
    const bool is_traced = !b.is_stretch && seen_second.insert(b.flow.get()).second;
    if (a.computes() && !is_first && !is_traced && a.rows == b.rows && a.duration_ns > 0 &&
        b.duration_ns > 0)
      times.push_back({b.duration_ns, a.duration_ns});
  }
  if (times.size() < kFewestRatios) return std::nullopt;
  std::vector<Both<double>> groups(std::min(times.size(), kMostGroups));
  for (size_t i = 0; i < times.size(); ++i) {
    Both<double>& group = groups[i * groups.size() / times.size()];
    group.own += static_cast<double>(times[i].own);
    group.base += static_cast<double>(times[i].base);
  }
  std::vector<double> ratios(groups.size());
  std::ranges::transform(groups, ratios.begin(),
                         [](const Both<double>& group) { return group.own / group.base; });
  return EstimateRatio(ratios);
}

class Checker {
 public:
  Checker(const SourceOpener& first, const SourceOpener& second, CheckOptions options)
      : options_(std::move(options)), pairs_(*first(), *second()), runs_{first, second, pairs_} {}

  CheckResult Run() {
    result_.runs = {{pairs_.second.process.tensorflow_version, pairs_.second.packages},
                    {pairs_.first.process.tensorflow_version, pairs_.first.packages}};
    if (StillRuns() && KernelsAgree() && GraphsAgree()) ReviewWhatTheGraphsGot();
    if (result_.still_runs) result_.time_ratio = TimeRatioOf(pairs_);
    ReplayResult& all = result_.replay;
    all.tensorflow_version = result_.runs.own.tensorflow;
    for (Finding& finding : added_) {
      if (finding.verdict == Verdict::kUnverifiable)
        AddUnchecked(all.coverage, UncheckedOf(finding));
      all.findings.push_back(std::move(finding));
    }
    AddCoverage(all.coverage, coverage_);
    std::ranges::stable_sort(all.findings, std::greater(), &Finding::verdict);
    SettleVerdict(options_.replay.accept, all);
    // Two runs of a program are the same bit for bit only if nothing at all set them apart.
    if (all.verdict == Verdict::kIdentical &&
        (result_.kernels != Verdict::kIdentical || has_known_change_ ||
         !result_.left_to_chance.empty()))
      all.verdict = Verdict::kClose;
    return std::move(result_);
  }

 private:
  void Fail(Cause cause, const std::string& message, const Difference& difference) {
    result_.cause = cause;
    result_.difference = difference;
    Finding& finding = added_.emplace_back(MakeFinding(FindingCode::kResultDiffers, message));
    finding.call = difference.call;
    finding.call_description = message;
    finding.differences = {difference};
  }

  void AddLedger(const ReplayResult& other, const std::string& where) {
    Coverage ledger = other.coverage;
    for (Unchecked& entry : ledger.unchecked) entry.message = where + entry.message;
    AddCoverage(coverage_, ledger);
  }

  bool StillRuns() {
    result_.still_runs = EndedWell(pairs_.second) || !pairs_.second.end;
    if (EndingOf(pairs_.first) == EndingOf(pairs_.second) && result_.still_runs) return true;
    const std::string endings = fmt::format("the new run ended with {}, and the old one with {}",
                                            EndingOf(pairs_.second), EndingOf(pairs_.first));
    if (EndedWell(pairs_.first) && !result_.still_runs) {
      added_.push_back(MakeFinding(FindingCode::kErrorChanged, endings,
                                   "run it in the new environment, and read its own error"));
      return false;
    }
    result_.still_runs = true;
    added_.push_back(
        MakeFinding(FindingCode::kProgramFailed, endings,
                    "make the program end with status 0 in the old environment first"));
    return !pairs_.second.calls.empty();
  }

  // Training on other kernels drifts from the recording, and the referee would spend many times the
  // program's own time on that. In lockstep, each step starts from the base's variables.
  ReplayResult RunOldGraphs() {
    if (!options_.has_base ||
        std::ranges::count(pairs_.first.calls, Role::kTraining, &Sketch::role) == 0 ||
        AreSameSetup(options_.replay.setup, options_.base, options_.launchers->installations)) {
      options_.progress("replaying the old run on the new TensorFlow");
      ReplayResult replay = Replay(*runs_.first(), options_.replay, *options_.trials, nullptr);
      if (replay.verdict != Verdict::kDrifted || !options_.has_base) return replay;
    }
    return CompareSetups(runs_.first, options_, Coupling::kLocked).replay;
  }

  bool KernelsAgree() {
    ReplayResult kernels = RunOldGraphs();
    result_.kernels = kernels.verdict;
    // The old graphs then run on the old TensorFlow, and the transplant speaks for the kernels too.
    if (kernels.verdict == Verdict::kIncompatible && options_.has_base) {
      AddLedger(AuditRecording(*runs_.first(), {}), "in the old run: ");
      return true;
    }
    if (kernels.verdict < Verdict::kDiverged) {
      AddLedger(kernels, "in the old run: ");
      std::ranges::copy_if(kernels.findings, std::back_inserter(added_),
                           [](const Finding& one) { return one.verdict == Verdict::kDrifted; });
      refused_folders_ = kernels.refused_folders;
      return true;
    }
    result_.cause = Cause::kKernel;
    if (!kernels.findings.front().differences.empty())
      result_.difference = kernels.findings.front().differences.front();
    result_.replay = std::move(kernels);
    if (!options_.has_base) return false;
    const Explanation found = ExplainDifference(runs_.first, options_);
    if (found.culprit) result_.parting = {*found.culprit, true, found.call};
    return false;
  }

  // The draws are paired in their order. If the graphs agree once that plays no part, either they
  // draw in another order, or they differ only in what equal numbers cancel.
  TransplantResult TransplantInAnyOrder(const ExplainOptions& options) {
    TransplantResult apart = Transplant(runs_, options);
    if (!apart.failure || !runs_.seeds.TellsApart(pairs_.first, pairs_.First(apart.failure->pair)))
      return apart;
    runs_.seeds = {};
    TransplantResult alike = Transplant(runs_, options);
    if (alike.failure) return alike;
    Finding& finding = added_.emplace_back(
        MakeFinding(FindingCode::kUnseededOp,
                    "the two graphs agree only if all their random ops draw the same numbers, so "
                    "they draw in another order, or treat the draws otherwise",
                    "turn dropout and noise off while you check, or feed the masks as inputs"));
    finding.differences = apart.replay.findings.front().differences;
    return alike;
  }

  bool GraphsAgree() {
    ExplainOptions options = options_;
    if (result_.kernels != Verdict::kIncompatible) options.base = options.replay.setup;
    TransplantResult transplant = TransplantInAnyOrder(options);
    result_.replay = std::move(transplant.replay);
    result_.replay.refused_folders = refused_folders_;
    result_.paired_calls = result_.replay.total_calls;
    result_.paired_weights = transplant.paired_weights;
    other_weights_ = std::move(transplant.other_weights);
    const std::set<std::string>& variances = transplant.uncorrected_variances;
    has_known_change_ = !variances.empty();
    if (has_known_change_)
      result_.replay.notes.push_back(fmt::format(
          "the update of {} no longer multiplies the batch's variance by n/(n - 1). That is under "
          "1%, and less than the average's own noise, so it passes",
          JoinSome({variances.begin(), variances.end()}, 3)));
    AddLedger(AuditRecording(*runs_.second(), {}), "in the new run: ");
    if (!transplant.failure) return true;
    result_.cause = Cause::kGraph;
    result_.role = pairs_.First(transplant.failure->pair).role();
    const Finding& worst = result_.replay.findings.front();
    if (!worst.differences.empty()) result_.difference = worst.differences.front();
    result_.parting = FindParting(runs_, *transplant.failure, options);
    if (result_.parting) result_.parting->culprit.difference = result_.difference;
    return false;
  }

  // What differs between two runs in one environment is the program's own chance, as with NumPy
  // unseeded. Null if the program cannot be run again.
  const Causes* OwnChance() {
    if (own_chance_ || !options_.record_again) return own_chance_ ? &*own_chance_ : nullptr;
    const SourceOpener again = options_.record_again();
    const RunPairs twice(*runs_.first(), *again());
    has_varying_calls_ = ComputingCalls(twice.first) != ComputingCalls(twice.second);
    return &own_chance_.emplace(FindCauses(twice, *runs_.first(), *again()));
  }

  void ReviewWhatTheGraphsGot() {
    options_.progress("comparing the weights and inputs of the two runs");
    Causes causes = FindCauses(pairs_, *runs_.first(), *runs_.second());
    ReviewWeights(causes);
    for (InputChange& change : causes.inputs) {
      if (result_.cause != Cause::kNone) break;
      // The transplant has reported such calls as unchecked, and their inputs do not line up.
      if (std::ranges::any_of(pairs_.calls, [&](const CallPair& pair) {
            const Sketch& first = pairs_.First(pair);
            return first.role() == change.role && TakeOtherBatches(first, pairs_.Second(pair));
          }))
        continue;
      if (change.how == InputChange::How::kOtherValues) {
        ReviewInputs(causes, change);
      } else {
        ReviewOrder(change);
      }
    }
    if (result_.cause != Cause::kNone) return;
    ReviewLoneCalls();
    std::erase_if(causes.weights, [](const WeightChange& change) {
      return change.how == WeightChange::How::kOtherSource;
    });
    result_.left_to_chance = Describe(causes);
  }

  void ReviewWeights(const Causes& causes) {
    // Only the recordings show a weight that eager code sets and uses at once.
    for (const WeightChange& change : causes.weights) {
      if (change.how == WeightChange::How::kOtherValue && change.is_assigned_inside)
        other_weights_.push_back({{change.call, change.variable, "one value", "another"}});
    }
    for (const StateLock::OtherWeight& weight : other_weights_) {
      if (result_.cause == Cause::kNone) ReviewWeight(weight);
    }
  }

  void ReviewWeight(const StateLock::OtherWeight& weight) {
    const Difference& difference = weight.difference;
    if (weight.origins.own >= Origin::kDrawn || weight.origins.base >= Origin::kDrawn) {
      return Fail(Cause::kWeights,
                  fmt::format("{} is {} in the new run, and was {}", difference.tensor,
                              OriginText(weight.origins.own), OriginText(weight.origins.base)),
                  difference);
    }
    const auto is_this_one = [&](const WeightChange& change) {
      return change.how == WeightChange::How::kOtherValue && change.variable == difference.tensor;
    };
    if (const Causes* chance = OwnChance();
        chance != nullptr && std::ranges::any_of(chance->weights, is_this_one))
      return;
    if (!weight.follows_training || !pairs_.first.draws) {
      return Fail(Cause::kWeights,
                  fmt::format("the program gives {} another value", difference.tensor), difference);
    }
    Finding& finding = added_.emplace_back(
        MakeFinding(FindingCode::kUnseededOp,
                    fmt::format("the program gave {} another value during training, perhaps "
                                "because it had reached another loss",
                                difference.tensor),
                    "leave out callbacks that react to the loss, or start both runs from the "
                    "same weights with no shuffling"));
    finding.differences = {difference};
  }

  void ReviewInputs(const Causes& causes, InputChange& change) {
    const std::vector<GraphChange>& changes = causes.dataset_changes;
    const bool are_plain = std::ranges::all_of(
        changes, [](const GraphChange& one) { return one.what.starts_with("attr "); });
    result_.role = change.role;
    if (!changes.empty() && causes.dataset_functions_draw && !are_plain) {
      added_.push_back(MakeFinding(
          FindingCode::kUncheckedDatasetFunction,
          fmt::format("the dataset function at {} draws random numbers, and is built otherwise in "
                      "the new run",
                      changes.front().node),
          "move the random layers into the model, where both runs can be given the same numbers"));
      return;
    }
    if (!changes.empty() && pairs_.first.dataset_sources == pairs_.second.dataset_sources) {
      result_.dataset_changes = changes;
      const GraphChange& first = changes.front();
      result_.parting = {Culprit{{first.node, first.op}}, true, change.difference.call};
      result_.parting->culprit.covers = {first.node};
      return Fail(Cause::kGraph, "a dataset's function is built otherwise", change.difference);
    }
    const Causes* chance = OwnChance();
    if (chance != nullptr && VariesToo(change, *chance)) {
      change.how = InputChange::How::kByChance;
      return;
    }
    Fail(Cause::kInputs, fmt::format("{} gets other inputs", RoleName(change.role)),
         change.difference);
  }

  // A shuffle keeps the rows, and the order of a prediction's rows is a part of its result.
  void ReviewOrder(const InputChange& change) {
    using enum InputChange::How;
    const bool has_other_rows = change.how == kByChance && change.may_be_only_shuffled;
    const bool has_other_order =
        change.how == kOtherOrder && change.is_reordered && change.role <= Role::kInference;
    if (!has_other_rows && !has_other_order) return;
    const auto is_alike = [&](const InputChange& own) {
      return own.role == change.role && (has_other_order || own.how != kOtherOrder);
    };
    const Causes* chance = OwnChance();
    if (chance != nullptr ? std::ranges::any_of(chance->inputs, is_alike)
                          : pairs_.first.datasets_draw)
      return;
    result_.role = change.role;
    Fail(Cause::kInputs,
         fmt::format("{} gets {}", RoleName(change.role),
                     has_other_rows ? "other rows" : "its rows in another order"),
         change.difference);
  }

  void ReviewLoneCalls() {
    for (const auto& [run, name] :
         {std::pair(&pairs_.first, "old"), std::pair(&pairs_.second, "new")}) {
      std::set<size_t> paired;
      std::set<std::pair<Role, size_t>> checked;
      for (const CallPair& pair : pairs_.calls) {
        const Sketch& call =
            run->calls[*paired.insert(run == &pairs_.first ? pair.first : pair.second).first];
        checked.emplace(call.role(), call.flow->arithmetic);
      }
      std::optional<Finding> lone;
      for (size_t place = 0; place < run->calls.size(); ++place) {
        const Sketch& call = run->calls[place];
        if (!call.computes() || paired.contains(place)) continue;
        // Keras 2 works out the regularisers' losses as it saves a model, and does not use them.
        if (run == &pairs_.first && call.is_stretch && call.role() == Role::kInference &&
            call.flow->data_feeds.empty())
          continue;
        // Early stopping makes more calls of one graph in one run than in another.
        if (checked.contains({call.role(), call.flow->arithmetic}) && pairs_.first.draws &&
            OwnChance() != nullptr && has_varying_calls_)
          continue;
        if (!lone)
          lone =
              MakeFinding(FindingCode::kUnpairedCall,
                          fmt::format("only the {} run has its call {}, for {}", name,
                                      Number(call.id), RoleName(call.role())),
                          "make both runs take the same steps, as by leaving out early stopping");
        ++lone->affected_calls;
      }
      if (lone) added_.push_back(std::move(*lone));
    }
  }

  const CheckOptions options_;
  const RunPairs pairs_;
  TwoRuns runs_;
  CheckResult result_;
  std::vector<Finding> added_;  // These and `coverage_` join the result at the end.
  Coverage coverage_;
  std::vector<fs::path> refused_folders_;
  std::vector<StateLock::OtherWeight> other_weights_;
  std::optional<Causes> own_chance_;
  bool has_varying_calls_ = false;
  bool has_known_change_ = false;
};

}  // namespace

CheckResult Check(const SourceOpener& first, const SourceOpener& second,
                  const CheckOptions& options) {
  return Checker(first, second, options).Run();
}

}  // namespace tfreplay
