#include "converted/converted_check.h"

#include <fmt/core.h>

#include "base/text.h"
#include "converted/converted_summary.h"
#include "converted/quantized_weights.h"
#include "core/dtype.h"
#include "replay/coverage.h"
#include "replay/referee.h"

namespace tfreplay {
namespace {

class ConversionChecker {
 public:
  explicit ConversionChecker(Conversion& conversion)
      : conversion_(conversion),
        options_(conversion.compare().replay),
        graph_(conversion.graph()),
        source_(conversion.open()()),
        result_{.summary = SummaryOf(conversion)},
        judge_(options_, Reference::kLockedBase, findings_, result_.replay),
        referee_(*source_, options_, conversion.compare().base, StateFrom::kSnapshots,
                 Referee::Witness::kBase) {}

  ConvertedResult Check() {
    const std::set<CallKey> chosen = conversion_.ChosenCalls();
    result_.replay.total_calls = chosen.size();
    const Status& load = conversion_.predictor().load_status();
    if (load.ok()) {
      conversion_.ForEach(chosen, [&](const ModelCall& call) { return CheckCall(call); });
      JudgeFidelities();
      ReportUnpairedOutputs();
      ReportIdleLimits();
      if (graph_.precision == Precision::kQuantized && !chosen.empty() && !judge_.has_failed())
        ReportNearWeights(*chosen.begin());
    } else {
      const FindingId finding =
          Failure(load, FindingCode::kUnsupportedGraph, "cannot load the file");
      findings_.BlameFile(finding);
      for (const CallKey& key : chosen) judge_.Blame(Open(key), finding);
    }
    for (const JudgedCall& call : calls_) judge_.Conclude(call);
    if (calls_.size() < chosen.size() && !judge_.has_failed())
      AddUnchecked(result_.replay.coverage,
                   {FindingCode::kCallNotRun, chosen.size() - calls_.size(), false,
                    "the check did not get to all of the calls"});
    ReportWhatIsLeftOut(conversion_, findings_, result_.replay);
    judge_.Finish();
    return std::move(result_);
  }

 private:
  JudgedCall& Open(const CallKey& key) {
    const CallForm& form = conversion_.calls().forms[key.form];
    return calls_.emplace_back(JudgedCall{.id = key.id,
                                          .kind = form.kind,
                                          .session = form.session,
                                          .signature = &form.signature,
                                          .effects = &form.effects});
  }

  FindingId Failure(const Status& status, FindingCode code, const char* what) {
    constexpr size_t kLongestMessage = 600;
    if (status.code == Code::kAborted) code = FindingCode::kCrashed;
    if (status.code == Code::kDeadlineExceeded) code = FindingCode::kTimedOut;
    return findings_.Add(
        code,
        fmt::format("{} {}: {}", ProductName(result_.summary.product), what,
                    Abridged(status.message, kLongestMessage)),
        code == FindingCode::kTimedOut ? "raise --timeout" : "`tfreplay explain` names the op",
        what);
  }

  // Returns whether to go on.
  bool CheckCall(const ModelCall& call) {
    conversion_.compare().progress(
        fmt::format("checking call {} of {}", calls_.size() + 1, result_.replay.total_calls));
    JudgedCall& judged = Open(call);
    const std::optional<Prediction> prediction = Predict(call, judged);
    if (prediction && prediction->status.ok()) {
      judge_.CountRun({});
      judged.recorded_ns = call.duration_ns;
      judged.replayed_ns = prediction->duration_ns;
      const CallForm& form = conversion_.calls().forms[call.form];
      for (const Link& link : conversion_.castings()[call.form].outputs) {
        const Tensor expected = call.ResultAt(form.outputs[link.ours]);
        JudgeOutput(judged, form, link, expected,
                    InTensorFlowsTerms(prediction->outputs[link.theirs], link, expected));
      }
    } else if (prediction) {
      judge_.Blame(judged, Failure(prediction->status, FindingCode::kErrorChanged,
                                   "fails on a call that TensorFlow runs"));
      if (HasDied(prediction->status)) return false;
    }
    return !(options_.fail_fast && judge_.has_failed());
  }

  std::optional<Prediction> Predict(const ModelCall& call, JudgedCall& judged) {
    if (!call.response.status.ok()) {
      judge_.Blame(
          judged,
          findings_.Add(FindingCode::kCallNotRun,
                        "TensorFlow has no result to compare with: " + call.response.status.message,
                        "`tfreplay replay` without --converted says more", "base"));
      return std::nullopt;
    }
    try {
      const Feeding feeding =
          FeedingOf(graph_, conversion_.castings()[call.form].inputs, call.inputs);
      result_.summary.fixed_batch = std::max(result_.summary.fixed_batch, feeding.part_rows);
      return conversion_.predictor().Predict(feeding);
    } catch (const Error& error) {
      judge_.Blame(
          judged,
          findings_.Add(
              FindingCode::kUnpairedCall,
              std::string("the file cannot take this call: ") + error.what(),
              "convert the model with sizes that may vary, or leave such calls out with --calls",
              "misfit"));
      return std::nullopt;
    }
  }

  void JudgeOutput(JudgedCall& call, const CallForm& form, const Link& link, const Tensor& expected,
                   const Tensor& actual) {
    const CallPort& port = form.outputs[link.ours];
    const bool is_statistical =
        IsJudgedByNoise(graph_.PrecisionAt(link.theirs), options_, port.tensor, expected.dtype()) &&
        expected.has_value() && actual.has_value() && expected.dtype() == actual.dtype() &&
        expected.shape() == actual.shape() && PartsPerElement(expected.dtype()) == 1;
    if (!is_statistical) {
      judge_.JudgeValue(call, {port.tensor,
                               expected,
                               actual,
                               Compared::Role::kOutput,
                               {.mismatch = ChanceInFile()},
                               [&] { return GroundsFor(call, form, port); }});
      return;
    }
    tallies_.try_emplace(link.theirs, port.tensor, conversion_.options())
        .first->second.Add(call.id, expected, actual);
    const bool is_identical = AreBitForBit(expected, actual);
    ++result_.replay.compared_tensors;
    ++(is_identical ? result_.replay.identical_tensors : result_.replay.close_tensors);
    if (!is_identical) call.verdict = std::max(call.verdict, Verdict::kClose);
  }

  FindingId ChanceInFile() {
    if (random_node_ == graph_.nodes.end()) return FindingId::kNone;
    return findings_.Add(FindingCode::kUnseededOp,
                         fmt::format("the converted model draws its own random numbers, in {} ({})",
                                     random_node_->name, random_node_->op),
                         "convert the model with training=False, or feed it the random numbers");
  }

  Grounds GroundsFor(const JudgedCall& call, const CallForm& form, const CallPort& port) {
    Appeal appeal{.question = {{std::make_shared<CallInState>(CallInState{call.id})}},
                  .value = {.index = port.index},
                  .subject = call.finding_key() + port.tensor,
                  .arithmetic = form.effects.arithmetic};
    return {.half = form.effects.arithmetic.half,
            .is_half_unproven = !referee_.HasSeenRound(appeal.subject),
            .appeal = [this, appeal](const Tensor& expected, const Tensor& actual,
                                     Yardstick& yardstick) mutable -> std::optional<Ruling> {
              if (!IsFloating(expected.dtype()) && !appeal.arithmetic.jumps) return std::nullopt;
              constexpr double kGross = 1e-3;
              appeal.value.value = expected;
              appeal.is_gross = appeal.arithmetic.half == DType::kInvalid &&
                                RelativeError(expected, actual) > kGross;
              return referee_.Rule(appeal, actual, yardstick);
            }};
  }

  void JudgeFidelities() {
    for (const auto& [output, tally] : tallies_) {
      const Fidelity& fidelity = result_.summary.fidelities.emplace_back(
          tally.Result(graph_.PrecisionAt(output), conversion_.options()));
      if (!fidelity.example) continue;
      const Difference& example = *fidelity.example;
      if (fidelity.state == Fidelity::State::kGood) {
        if (!result_.replay.least_close) result_.replay.least_close = example;
        continue;
      }
      const std::string& reason = example.ruling.value().reason;
      FindingId finding = ChanceInFile();
      if (fidelity.state == Fidelity::State::kTooFewInputs) {
        finding = findings_.Add(
            FindingCode::kTooFewInputs,
            fidelity.tensor + " has too few rows to tell noise from a fault. " + reason,
            "give it more inputs, such as a few hundred from real traffic");
      } else if (finding == FindingId::kNone) {
        finding = findings_.Add(FindingCode::kResultDiffers, reason,
                                "`tfreplay explain` names the layers to keep in float; --min-snr "
                                "and --max-changed move the limits",
                                "fidelity");
        findings_.Show(finding, example);
      }
      judge_.Blame(*std::ranges::find(calls_, example.call, &JudgedCall::id), finding);
      if (!result_.replay.least_close) result_.replay.least_close = example;
    }
  }

  void ReportIdleLimits() {
    const std::vector<Fidelity>& all = result_.summary.fidelities;
    if (conversion_.options().most_changed && !all.empty() &&
        std::ranges::count(all, 0, &Fidelity::decisions) == std::ssize(all))
      findings_.BlameFile(findings_.Add(
          FindingCode::kIdleSetting,
          "--max-changed had no effect, as no output holds classes or rows of scores", "drop it"));
  }

  // Weights from an epoch earlier may add less noise than the limits allow.
  void ReportNearWeights(const CallKey& call) {
    try {
      const auto near = FindNearWeights(conversion_, call);
      if (!near) return;
      findings_.BlameFile(
          findings_.Add(FindingCode::kUnpairedVariable,
                        fmt::format("the file's {} is like TensorFlow's {}, but further from it "
                                    "than quantising explains, so it may hold other weights",
                                    near->theirs, near->ours),
                        "convert the model that was recorded"));
    } catch (const Error& error) {
      findings_.BlameFile(findings_.Add(
          FindingCode::kVariablesUnreadable,
          std::string("the file's weights could not be held against TensorFlow's: ") + error.what(),
          "name a TensorFlow with --tf"));
    }
  }

  void ReportUnpairedOutputs() {
    const auto report = [&](const std::string& message, const char* remedy) {
      findings_.BlameFile(findings_.Add(FindingCode::kUnpairedOutput, message, remedy), 1);
    };
    std::set<size_t> paired;
    for (size_t i = 0; i < conversion_.standings().size(); ++i) {
      if (conversion_.standings()[i].kind != Standing::Kind::kStandsFor ||
          conversion_.castings()[i].has_failed)
        continue;
      const Links& links = conversion_.castings()[i].outputs;
      for (const Link& link : links) paired.insert(link.theirs);
      for (size_t ours = 0; const CallPort& port : conversion_.calls().forms[i].outputs) {
        if (std::ranges::count(links, ours++, &Link::ours) == 0)
          report("the file has no output for TensorFlow's " + port.label(),
                 "name one with --map OURS=THEIRS, or for a model choose its outputs with --fetch");
      }
    }
    for (size_t theirs = 0; theirs < graph_.outputs.size() && !paired.empty(); ++theirs) {
      if (!paired.contains(theirs))
        report("no call has a result for the file's output " +
                   PortText(graph_, graph_.outputs[theirs]),
               "name one with --map OURS=THEIRS, or record calls that fetch it");
    }
  }

  Conversion& conversion_;
  const ReplayOptions& options_;
  const ModelGraph& graph_;
  const decltype(ModelGraph::nodes)::const_iterator random_node_ =
      std::ranges::find(graph_.nodes, ModelNode::Role::kDraws, &ModelNode::role);
  const std::unique_ptr<Recording> source_;
  ConvertedResult result_;
  Findings findings_;
  Judge judge_;
  Referee referee_;
  // A call's verdict stays open to the end, as a ratio over all calls may be blamed on it.
  std::deque<JudgedCall> calls_;
  std::map<size_t, FidelityTally> tallies_;  // By the file's output.
};

}  // namespace

ConvertedResult CheckConversion(Conversion& conversion) {
  return ConversionChecker(conversion).Check();
}

}  // namespace tfreplay
