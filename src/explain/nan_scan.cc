#include "explain/nan_scan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "replay/coverage.h"
#include "replay/impact_watch.h"
#include "replay/probe.h"
#include "replay/step_counter.h"
#include "tensor/elements.h"
#include "tfreplay/tensor_summary.h"

namespace tfreplay {
namespace {

constexpr size_t kMostInfinities = 12;

// Reads the errors of the ops that refuse a NaN or an infinity: histograms, and CheckNumerics.
std::optional<Poison> PoisonBehind(const Status& status) {
  if (status.message.find("Nan in summary histogram") != std::string::npos) return Poison::kNan;
  if (status.message.find("Infinity in summary histogram") != std::string::npos)
    return Poison::kInfinity;
  const size_t had = status.message.find("Tensor had ");
  if (had == std::string::npos) return std::nullopt;
  const std::string found = status.message.substr(had, status.message.find(" values", had) - had);
  return found.find("NaN") != std::string::npos ? Poison::kNan : Poison::kInfinity;
}

size_t PlacesOfInfinities(const Tensor& tensor) {
  std::string signs(tensor.element_count() * PartsPerElement(tensor.dtype()), ' ');
  for (int64_t i = 0; i < std::ssize(signs); ++i) {
    if (const long double part = PartAt(tensor, i); std::isinf(part))
      signs[i] = part > 0 ? '+' : '-';
  }
  return std::hash<std::string>()(signs);
}

bool AnyHoldsNan(const std::vector<Tensor>& tensors) { return AnyHolds(tensors, Poison::kNan); }

bool HasNan(const Outcome& outcome) {
  return std::ranges::any_of(outcome.values,
                             [](const NamedValue& one) { return Holds(one.value, Poison::kNan); });
}

// Recorded elements may stand in for a dataset, and so hide what its function makes on this setup.
// A NaN that the function was given is data, which the calls show if it gets to them.
std::optional<Unchecked> NanMadeBy(const DatasetInvocation& invocation, const std::string& label,
                                   const Outcome& outcome) {
  const auto gave_nan = [](const OutsideValue& run) { return AnyHoldsNan(run.outputs); };
  const auto took_nan = [](const OutsideValue& run) { return AnyHoldsNan(run.inputs); };
  const bool was_given = AnyHoldsNan(invocation.arguments) || AnyHoldsNan(invocation.captured) ||
                         std::ranges::any_of(invocation.values, gave_nan);
  const bool had_nan =
      AnyHoldsNan(invocation.results) || std::ranges::any_of(invocation.values, took_nan);
  const bool has_nan = HasNan(outcome);
  if (was_given ? had_nan || !has_nan : !had_nan && !has_nan) return std::nullopt;
  return Unchecked{FindingCode::kUncheckedDatasetFunction, 1, false,
                   fmt::format("the dataset function {} makes a NaN", label),
                   "call it as a tf.function outside the dataset, and record again"};
}

class Scanner final : public ReplayProbe {
 public:
  Scanner(const CompareOptions& options, NanScan& scan) : options_(options), scan_(scan) {}

  [[nodiscard]] bool is_done() const override { return has_nan_; }

  void Sending(const RunningCall& call, RuntimeCall& command) override {
    if (!call.is_ours()) options_.progress(fmt::format("checking call {}", Number(call.id)));
    variables_.Note(call, command.request);
  }

  void Judging(RunningCall& call, const RuntimeReply& reply) override {
    outcome_ = OutcomeOf(call, reply, variables_);
  }

  void Concluded(const RunningCall& call, const Finding* worst) override {
    const CallInState state{call.id, variables_.TakeUsed(call)};
    const Outcome outcome = std::exchange(outcome_, std::nullopt).value_or(Unanswered(worst));
    if (call.session && call.session->left_out() != FindingId::kNone) steps_.LoseCount();
    const uint64_t step =
        call.is_ours() ? 0 : steps_.Note(call.kind, UpdatedVariables(call.plan.effects()));
    if (!RunsGraph(call.kind) || !options_.replay.calls.Contains(call.id) || has_nan_) return;
    const size_t earlier = scan_.sightings.size();
    if (!call.is_ours()) Look(call, state, outcome);
    for (Sighting& sighting : std::span(scan_.sightings).subspan(earlier)) sighting.step = step;
    if (call.invocation != nullptr && !scan_.hidden_poisoner &&
        !AnyHoldsNan(call.invocation->results) && NanMadeBy(*call.invocation, "", outcome) &&
        HasNan(outcome))
      scan_.hidden_poisoner = *call.invocation;
    has_looked_ |= !outcome.values.empty();
    if (has_nan_) return;
    if (const auto doubt = DoubtAbout(call, outcome)) AddUnchecked(unseen_, *doubt);
  }

  [[nodiscard]] bool has_looked() const { return has_looked_; }
  [[nodiscard]] const Coverage& unseen() const { return unseen_; }

 private:
  void Look(const RunningCall& call, const CallInState& state, const Outcome& outcome) {
    if (const auto poison = PoisonBehind(outcome.response.status)) {
      has_nan_ = true;
      return scan_.sightings.push_back({state, *poison});
    }
    std::vector<Sighting> found;
    for (const NamedValue& value : outcome.values) {
      if (!IsFloating(value.value.dtype())) continue;
      const TensorSummary summary = SummaryOf(value.value);
      const bool is_variable = value.kind == NamedValue::Kind::kVariable;
      if (summary.nans > 0) {
        found.push_back({{}, Poison::kNan, value});
      } else if (summary.infinities() > 0 && (!is_overrun_ || !LooksLikeMask(value.value)) &&
                 seen_
                     .emplace(call.signature, is_variable ? value.owner : value.name,
                              PlacesOfInfinities(value.value))
                     .second) {
        // Masks that keep changing must leave room for other infinities.
        if (scan_.sightings.size() + found.size() <
            (LooksLikeMask(value.value) ? 1 : 2) * kMostInfinities) {
          found.push_back({{}, Poison::kInfinity, value});
        } else if (!std::exchange(is_overrun_, true)) {
          const std::string remedy =
              fmt::format("check the rest with --calls {}-", Number(call.id));
          AddUnchecked(unseen_, {FindingCode::kTooManyInfinities, 1, false,
                                 "too many values hold infinities; " + remedy, remedy});
        }
      }
    }
    std::ranges::stable_sort(found, {}, [](const Sighting& one) {
      return std::pair(one.value->kind == NamedValue::Kind::kVariable, one.poison);
    });
    for (Sighting& sighting : found) {
      sighting.call = state;
      has_nan_ = scan_.sightings.emplace_back(std::move(sighting)).poison == Poison::kNan;
      if (has_nan_) return;
    }
  }

  static std::optional<Unchecked> DoubtAbout(const RunningCall& call, const Outcome& outcome) {
    const Response none;
    const Response& recorded = call.recorded ? call.recorded->response : none;
    const auto kind_of = [](const std::optional<Finding>& why) {
      return why && why->verdict == Verdict::kUnverifiable ? why->code : FindingCode::kCallNotRun;
    };
    if (outcome.unanswered || (recorded.status.ok() && !outcome.response.status.ok()))
      return Unchecked{kind_of(outcome.unanswered), 1, false,
                       fmt::format("call {} {}", Number(call.id), outcome.Ending()),
                       "`tfreplay replay` says why"};
    const auto took_nan = [](const RunningCall::Value& run) {
      return AnyHoldsNan(run.value.inputs);
    };
    if (outcome.doubt)
      return Unchecked{kind_of(outcome.doubt), 1, false, outcome.doubt->message,
                       outcome.doubt->remedy};
    if (call.invocation != nullptr && !PoisonBehind(recorded.status))
      return NanMadeBy(*call.invocation, call.dataset_function->label, outcome);
    if (AnyHoldsNan(recorded.outputs) || std::ranges::any_of(call.values, took_nan) ||
        PoisonBehind(recorded.status))
      return Unchecked{
          FindingCode::kNotRepeatable, 1, false,
          fmt::format("call {} had a NaN when it was recorded, and has none on this setup",
                      Number(call.id)),
          "use the TensorFlow and the settings that it was recorded with"};
    return std::nullopt;
  }

  const CompareOptions& options_;
  NanScan& scan_;
  Variables variables_;
  StepCounter steps_;
  std::optional<Outcome> outcome_;
  std::set<std::tuple<const Signature*, std::string, size_t>> seen_;
  bool has_nan_ = false;
  bool has_looked_ = false;
  bool is_overrun_ = false;
  Coverage unseen_;
};

// Returns the work in which a NaN could hide. The scan reads the variables itself, and it does not
// matter here whether a result can be compared with the recorded one.
Coverage UnseenWork(const Scanner& scanner, const ReplayResult& replay, SourceKind source) {
  Coverage unseen = scanner.unseen();
  unseen.datasets = replay.coverage.datasets;
  for (const Unchecked& entry : replay.coverage.unchecked) {
    const auto is_about_calls = [&](const Finding& finding) {
      return finding.code == entry.kind && finding.call != CallId::kNone;
    };
    const bool is_loss = entry.kind == FindingCode::kGap || entry.kind == FindingCode::kDamage ||
                         entry.kind == FindingCode::kUncheckedDatasetFunction;
    if (source != SourceKind::kModel && entry.kind != FindingCode::kNothingToCompare &&
        entry.kind != FindingCode::kUncomparedState &&
        (is_loss || std::ranges::none_of(replay.findings, is_about_calls)))
      AddUnchecked(unseen, entry);
  }
  if (!scanner.has_looked())
    AddUnchecked(unseen, {FindingCode::kNothingToCompare, 1, false,
                          "none of these calls gave an output or wrote a variable; `tfreplay "
                          "inspect --list` shows them",
                          "widen --calls"});
  return unseen;
}

}  // namespace

NanScan ScanForNans(Recording& source, const CompareOptions& options) {
  NanScan scan;
  Scanner scanner(options, scan);
  scan.replay = Replay(source, options.replay, *options.trials, &scanner);
  ReplayResult search{.coverage = UnseenWork(scanner, scan.replay, source.kind())};
  SettleVerdict(options.replay.accept, search);
  scan.replay.coverage = std::move(search.coverage);
  if (const Unchecked* first = FirstUnaccepted(scan.replay.coverage)) scan.doubt = first->message;
  // Once there is a NaN to explain, outputs that look like masks are not investigated.
  if (scanner.is_done()) {
    std::erase_if(scan.sightings, [](const Sighting& one) {
      return one.poison == Poison::kInfinity && one.value &&
             one.value->kind != NamedValue::Kind::kVariable && LooksLikeMask(one.value->value);
    });
  }
  return scan;
}

}  // namespace tfreplay
