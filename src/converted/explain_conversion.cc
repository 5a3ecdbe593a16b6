#include "converted/explain_conversion.h"

#include <fmt/core.h>

#include "converted/converted_check.h"
#include "converted/converted_culprit.h"
#include "converted/faulty_rows.h"
#include "explain/culprit.h"
#include "explain/culprit_report.h"
#include "runtime/base_setup.h"

namespace tfreplay {
namespace {

// Where the check saw the worst.
struct Sighting {
  CallId call = CallId::kNone;
  int64_t row = 0;
  std::string tensor;
};

Sighting SightingIn(const Conversion& conversion, const ReplayResult& replay) {
  const auto of = [](const Difference& one) {
    return Sighting{one.call, one.worst && !one.worst->index.empty() ? one.worst->index.front() : 0,
                    one.tensor};
  };
  if (replay.verdict < Verdict::kDiverged && replay.least_close) return of(*replay.least_close);
  if (replay.verdict < Verdict::kDiverged) return {};
  const Finding& first = replay.findings.front();
  if (!first.differences.empty()) return of(first.differences.front());
  const std::set<CallKey> chosen = conversion.ChosenCalls();
  return {first.call != CallId::kNone || chosen.empty() ? first.call : chosen.begin()->id};
}

CallKey KeyOf(const Conversion& conversion, const Sighting& sighting) {
  std::optional<CallKey> found;
  for (const CallKey& key : conversion.ChosenCalls()) {
    const bool has_tensor = std::ranges::count(conversion.calls().forms[key.form].outputs,
                                               sighting.tensor, &CallPort::tensor) > 0;
    if (key.id == sighting.call && (!found || has_tensor)) found = key;
  }
  return found.value();
}

class ConversionInquiry {
 public:
  ConversionInquiry(Conversion& conversion, const ModelCall& call, const Sighting& sighting,
                    const ExplainOptions& options, ConvertedExplanation& found)
      : conversion_(conversion),
        call_(call),
        casting_(conversion.castings()[call.form]),
        sighting_(sighting),
        options_(options),
        found_(found),
        explanation_(found.explanation),
        rows_(conversion, call, sighting.row),
        reference_(conversion, call, rows_.rows(), options),
        settings_(conversion.settings()) {}

  void Run() {
    if (has_failed() && options_.wants_small_case)
      explanation_.small_case =
          WholeCallCase(reference_.experiment(), reference_.graph(), {.response = call_.response});
    for (Culprit& culprit :
         has_failed() ? UnsetVariables(conversion_.graph(), reference_) : std::vector<Culprit>())
      AddCulprit(std::move(culprit), culprits_);
    if (culprits_.empty()) Search();
    if (culprits_.empty()) return;
    explanation_.culprit = culprits_.front();
    if (options_.finds_all) explanation_.culprits = std::move(culprits_);
  }

 private:
  [[nodiscard]] bool has_failed() const {
    return explanation_.replay.verdict >= Verdict::kDiverged;
  }
  // The output in which the check saw it.
  [[nodiscard]] size_t sighted_link() const {
    const CallForm& form = conversion_.calls().forms[call_.form];
    const auto found = std::ranges::find(casting_.outputs, sighting_.tensor, [&](const Link& link) {
      return form.outputs[link.ours].tensor;
    });
    return found != casting_.outputs.end() ? found - casting_.outputs.begin() : 0;
  }
  [[nodiscard]] Precision precision() const {
    return conversion_.graph().PrecisionAt(casting_.outputs.at(sighted_link()).theirs);
  }
  [[nodiscard]] const ConvertedFile& subject() const {
    return optimized_ ? *optimized_ : conversion_.file();
  }

  // Leaves the settings under which tapping changes nothing and the fault still shows.
  void FindCause() {
    const bool is_lite = conversion_.file().product() == Product::kLiteRt;
    // LiteRT's reference kernels are too slow to try unless the user's are the built-in ones.
    ModelSettings trial{is_lite ? std::max(settings_.level - 1, 0) : 0, settings_.threads};
    const int plainest = trial.level;
    while (has_failed() && trial.level < settings_.level &&
           !rows_.ShowsIn(rows_.PredictWith(trial)))
      ++trial.level;
    if (trial.level > plainest) {
      const Product product = conversion_.file().product();
      explanation_.cause = {
          {ModelSettings::LevelKeyOf(product), ModelSettings::LevelsOf(product)[trial.level - 1]}};
      explanation_.cause_removes_all = true;
    }
    if (is_lite) return;
    settings_.level = 0;
    if (explanation_.cause.empty()) return;
    // Outputs that are added before optimising would keep it from fusing their nodes.
    const fs::path copy = conversion_.runtime().FreshPath("optimized");
    const Status status = conversion_.runtime().Load({conversion_.options().file}, trial, copy);
    if (!status.ok())
      throw Error("ONNX Runtime fails while it optimises the model: " + status.message);
    optimized_ = ConvertedFile::Open(copy, "");
  }

  void Search() {
    options_.progress("watching every node of the converted model");
    FindCause();
    std::vector<int> results;
    std::vector<Counterpart> counterparts;
    for (size_t i = 0; const Link& link : casting_.outputs) {
      results.push_back(subject().graph().outputs.at(link.theirs).value);
      const int place = reference_.ResultOf(i++);
      const size_t rank = reference_.At(place).type.shape().size();
      counterparts.push_back(
          {place, link.is_channels_first && rank >= 3 ? ChannelsFirst(rank) : AxisOrder{}});
    }
    const Prediction plain = optimized_ || !explanation_.cause.empty()
                                 ? Prediction{{Code::kUnknown}}
                                 : rows_.PredictWith(settings_);
    TappedModel model(subject(), conversion_.runtime(), settings_, rows_.inputs(), results);
    for (size_t i = 0; i < results.size() && plain.status.ok(); ++i) {
      explanation_.taps_changed_nothing =
          explanation_.taps_changed_nothing.value_or(true) &&
          AreBitForBit(model.RealAt(results[i]), plain.outputs[casting_.outputs[i].theirs]);
    }
    if (precision() != Precision::kFull && model.stuck_node() == -1)
      return SearchLayers(model, counterparts);
    if (has_failed()) SearchRifts(model, counterparts);
    if (culprits_.empty() && model.stuck_node() != -1) NameStuckNode(model);
  }

  void Add(Culprit culprit) {
    ConvertedPart& part = culprit.converted.value();
    if (!explanation_.cause.empty()) part.blame = ConvertedPart::Blame::kOptimizer;
    AddCulprit(std::move(culprit), culprits_);
  }

  void SearchRifts(TappedModel& model, const std::vector<Counterpart>& results) {
    constexpr int kMostRifts = 64;
    constexpr double kSmallError = 1e-3;
    Likeness likeness(reference_);
    const RiftSubject subject{
        model, reference_, likeness, results,
        [&](size_t i, const Tensor& output) { return rows_.ShowsIn(i, output); }};
    if (!subject.IsAnyFaulty())
      throw Error("it does not show while the converted model's values are watched");
    for (int round = 0; round < kMostRifts && subject.IsAnyFaulty(); ++round) {
      const Rift rift = FindRift(subject);
      if (!rift.is_narrow())
        return NoteRegion(rift, "the two graphs have no values in common near it");
      Culprit culprit = CulpritOfRift(rift, subject, call_.id, options_);
      if (rift.only_amplifies)
        NoteRegion(rift,
                   culprit.node +
                       " only enlarges differences of the size of rounding errors in its inputs");
      const bool is_gross = rift.error > kSmallError && !rift.only_amplifies;
      if (is_gross) Add(culprit);
      if ((is_gross && !options_.finds_all) || !rift.replacement.has_value() ||
          model.IsGiven(rift.value))
        return;
      const double before = LargestResultError(model);
      model.Replace(rift.value, rift.replacement);
      // An op may round a little more than TensorFlow's without being the reason for the fault.
      if (!is_gross && !rift.only_amplifies &&
          (2 * LargestResultError(model) < before || !subject.IsAnyFaulty()))
        Add(culprit);
      if (!culprits_.empty() && !options_.finds_all) return;
    }
    explanation_.has_all_culprits = !subject.IsAnyFaulty();
    if (explanation_.obstacle.empty())
      explanation_.obstacle = "it builds up from small differences in many ops";
  }

  [[nodiscard]] double LargestResultError(const TappedModel& model) const {
    double largest = 0;
    for (size_t i = 0; i < model.results().size(); ++i)
      largest = std::max(largest, RelativeError(rows_.Expected(i),
                                                rows_.Actual(i, model.RealAt(model.results()[i]))));
    return largest;
  }

  void NoteRegion(const Rift& rift, const std::string& obstacle) {
    if (!culprits_.empty()) return;
    explanation_.obstacle = obstacle;
    explanation_.region.clear();
    for (const int place :
         rift.in_reference.is_cut_short ? std::vector<int>() : rift.in_reference.members) {
      if (reference_.At(place).works)
        explanation_.region.push_back(NameStep(reference_.evidence(), reference_.At(place).id));
    }
  }

  // Its values could not be paired, but an op that the runtime lacks keeps TensorFlow's name.
  void NameStuckNode(const TappedModel& model) {
    const ModelNode& node = model.graph().nodes[model.stuck_node()];
    explanation_.obstacle = fmt::format(
        "the runtime stops at the converted node {} ({}), which has no counterpart in TensorFlow's "
        "graph",
        node.name, node.op);
    for (int place = 0; place < std::ssize(reference_.values()); ++place) {
      if (!reference_.IsNamedIn(place, node.name) || !node.op.ends_with(reference_.OpOf(place)))
        continue;
      Culprit culprit = CulpritAmong(reference_, {place}, model.graph(), {model.stuck_node()});
      culprit.converted = {ConvertedPart::Blame::kUnsupported, culprit.converted.value().nodes,
                           model.status().message};
      return Add(std::move(culprit));
    }
  }

  void SearchLayers(const TappedModel& model, const std::vector<Counterpart>& results) {
    // A layer that is this much quieter than the whole model makes a tenth of its noise.
    constexpr double kTenth = 10;
    const size_t judged = sighted_link();
    options_.progress("running each layer alone");
    found_.layers = MeasureLayers(model, reference_, results,
                                  has_failed() ? std::optional(judged) : std::nullopt, options_);
    found_.measured_call = call_.id;
    const Tensor expected = rows_.Expected(judged),
                 actual = rows_.Actual(judged, model.RealAt(model.results()[judged]));
    if (!has_failed()) return;
    if (!HoldsRealValues(expected) || !HoldsRealValues(actual) ||
        expected.shape() != actual.shape())
      throw Error("the output has another shape or type; check a conversion in float32 first");
    const double whole = NoiseRatioOf(expected, actual).lowest();
    const double least = LeastSnrFor(precision(), conversion_.options());
    std::multimap<double, size_t> ranked;
    for (size_t i = 0; const LayerNoise& layer : found_.layers) {
      if (layer.effect && *layer.effect <= std::max(whole, least) + 2 * kTenth)
        ranked.emplace(*layer.effect, i);
      ++i;
    }
    for (const auto& [effect, i] : ranked) {
      const bool is_culprit =
          effect < least || (culprits_.empty() && whole != INFINITY && effect <= whole + kTenth);
      if (is_culprit || culprits_.empty() || effect < least + kTenth / 2)
        found_.keep_in_float.push_back(i);
      if (!is_culprit) continue;
      Culprit culprit = found_.layers[i].layer;
      culprit.is_confirmed = true;
      culprit.converted.value().detail = fmt::format(
          "its own signal-to-noise ratio is {:.1f} dB in {}, which alone leaves the output {:.1f} "
          "dB",
          found_.layers[i].own.value_or(0), found_.layers[i].worst_part, effect);
      constexpr double kMuchSaturated = 0.01;
      if (const auto& range = found_.layers[i].saturation; range && range->share > kMuchSaturated)
        culprit.converted.value().detail += fmt::format(
            "; {:.0f}% of its values lie outside its range, so calibrate on inputs like these",
            100 * range->share);
      Add(std::move(culprit));
    }
    explanation_.obstacle = "no one layer makes a tenth of the noise";
  }

  Conversion& conversion_;
  const ModelCall& call_;
  const Casting& casting_;
  const Sighting& sighting_;
  const ExplainOptions& options_;
  ConvertedExplanation& found_;
  Explanation& explanation_;
  FaultyRows rows_;
  ReferenceRun reference_;
  ModelSettings settings_;
  std::unique_ptr<ConvertedFile> optimized_;
  std::vector<Culprit> culprits_;
};

}  // namespace

ConvertedExplanation ExplainConversion(Conversion& conversion, const ExplainOptions& options) {
  using enum Explanation::Result;
  ConvertedResult checked = CheckConversion(conversion);
  const Sighting sighting = SightingIn(conversion, checked.replay);
  const Verdict verdict = checked.replay.verdict;
  ConvertedExplanation found{{.replay = std::move(checked.replay)}, std::move(checked.summary)};
  Explanation& explanation = found.explanation;
  explanation.base_version = explanation.replay.tensorflow_version;
  const bool has_failed = verdict >= Verdict::kDiverged;
  if (has_failed) explanation.call = sighting.call;
  if (sighting.call != CallId::kNone &&
      (has_failed || conversion.graph().precision != Precision::kFull)) {
    // A TensorFlow that does not load is bad usage. All else that goes wrong is an obstacle.
    options.launchers->installations.Find(options.base.tensorflow);
    conversion.ForEach({KeyOf(conversion, sighting)}, [&](const ModelCall& call) {
      try {
        options.progress(
            fmt::format("watching every op of call {} on TensorFlow", Number(call.id)));
        ConversionInquiry(conversion, call, sighting, options, found).Run();
      } catch (const Error& error) {
        if (has_failed) {
          explanation.obstacle = error.what();
        } else {
          explanation.notes.push_back(std::string("there is no table of layers: ") + error.what());
        }
      }
      return false;
    });
    FinishCulprits(*conversion.open()(), explanation);
  }
  explanation.result = explanation.culprit          ? kFound
                       : verdict <= Verdict::kClose ? kNothingToExplain
                                                    : kNotLocated;
  if (explanation.result != kNotLocated) {
    explanation.obstacle.clear();
    explanation.region.clear();
  } else if (explanation.obstacle.empty()) {
    explanation.obstacle =
        has_failed ? "the file stands for none of the calls" : "not everything could be checked";
  }
  return found;
}

}  // namespace tfreplay
