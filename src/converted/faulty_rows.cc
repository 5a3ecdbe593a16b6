#include "converted/faulty_rows.h"

#include "converted/likeness.h"
#include "replay/first_test.h"

namespace tfreplay {

FaultyRows::FaultyRows(Conversion& conversion, const ModelCall& call, int64_t row)
    : conversion_(conversion),
      call_(call),
      form_(conversion.calls().forms[call.form]),
      casting_(conversion.castings()[call.form]) {
  // Every value of the model is held in memory, and those grow with the inputs.
  constexpr int64_t kMostInputBytes = 256 << 10;
  const Feeding feeding = FeedingOf(conversion.graph(), casting_.inputs, call.inputs);
  if (feeding.rows > 0) {
    // A whole part, so that none of its rows is padding.
    const int64_t count = std::min(feeding.part_rows, feeding.rows);
    Choose({std::min(row / count * count, feeding.rows - count), count, feeding.rows});
    return;
  }
  if (casting_.inputs.empty()) {
    Choose({});
    return;
  }
  int64_t bytes = 0;
  for (const Tensor& input : feeding.parts.front()) bytes += std::ssize(input.bytes());
  const std::optional<Shape>& declared =
      conversion.graph().values[conversion.graph().inputs.at(0).value].shape;
  const Shape& shape = feeding.parts.front().front().shape();
  const int64_t total = shape.empty() || (declared && declared->front() >= 0) ? 1 : shape.front();
  const int64_t count = std::max<int64_t>(1, total * kMostInputBytes / std::max<int64_t>(bytes, 1));
  if (count < total) {
    Choose({std::min(row, total - count), count, total});
    const bool is_reduced = conversion.graph().precision != Precision::kFull;
    const auto has_rows = [&](const Link& link) {
      const Shape& own = call.response.outputs.at(form_.outputs[link.ours].index).shape();
      return !own.empty() && own.front() == total;
    };
    if (std::ranges::all_of(casting_.outputs, has_rows) && (is_reduced || ShowsIn(prediction_)))
      return;
  }
  Choose({});
}

void FaultyRows::Choose(RowSpan rows) {
  rows_ = rows;
  std::vector<Tensor> inputs = call_.inputs;
  for (Tensor& input : inputs) {
    if (!input.shape().empty() && input.shape().front() == rows.total) input = rows.Of(input);
  }
  inputs_ = FeedingOf(conversion_.graph(), casting_.inputs, inputs).parts.front();
  prediction_ = PredictWith(conversion_.settings());
  errors_.assign(casting_.outputs.size(), 0);
  for (size_t i = 0; i < errors_.size() && prediction_.status.ok(); ++i)
    errors_[i] =
        RelativeError(Expected(i), Actual(i, prediction_.outputs[casting_.outputs[i].theirs]));
}

Prediction FaultyRows::PredictWith(const ModelSettings& settings) {
  return Predictor(conversion_.file(), conversion_.options().file, conversion_.runtime(), settings)
      .Predict({{inputs_}});
}

Tensor FaultyRows::Expected(size_t link) const {
  return rows_.Of(call_.response.outputs.at(form_.outputs[casting_.outputs[link].ours].index));
}

Tensor FaultyRows::Actual(size_t link, const Tensor& output) const {
  const Tensor expected = Expected(link);
  const Tensor actual = InTensorFlowsTerms(output, casting_.outputs[link], expected);
  // A call that is smaller than the model's batch was padded.
  const bool is_padded = rows_.total > 0 && actual.has_value() && !actual.shape().empty() &&
                         actual.shape().front() > rows_.count;
  return is_padded && rows_.count == rows_.total
             ? RowSpan{0, rows_.count, actual.shape().front()}.Of(actual)
             : actual;
}

bool FaultyRows::ShowsIn(size_t link, const Tensor& output) const {
  const Tensor expected = Expected(link), actual = Actual(link, output);
  const double error = RelativeError(expected, actual);
  if (error >= kGrossError) return true;
  const Precision precision = conversion_.graph().PrecisionAt(casting_.outputs[link].theirs);
  const std::string& name = form_.outputs[casting_.outputs[link].ours].tensor;
  const ReplayOptions& options = conversion_.compare().replay;
  if (IsJudgedByNoise(precision, options, name, expected.dtype()) && HoldsRealValues(expected)) {
    constexpr double kClearlyBetter = 3;
    return (prediction_.status.ok() && kClearlyBetter * error > errors_[link]) ||
           NoiseRatioOf(expected, actual).lowest() < LeastSnrFor(precision, conversion_.options());
  }
  // No referee sees these, so what is left of a fault may be rounding that the first test doubts.
  constexpr double kRemnant = 30, kLargestRounding = 1e-4;
  const auto strictly = [] {
    return Grounds{
        .appeal = [](const Tensor&, const Tensor&, Yardstick&) { return std::optional(Ruling{}); }};
  };
  const bool is_remnant =
      error < kLargestRounding && (!prediction_.status.ok() || kRemnant * error < errors_[link]);
  return !is_remnant &&
         Assessment(options, name, expected, actual, strictly).agreement() > Agreement::kClose;
}

bool FaultyRows::ShowsIn(const Prediction& prediction) const {
  for (size_t i = 0; i < casting_.outputs.size() && prediction.status.ok(); ++i) {
    if (ShowsIn(i, prediction.outputs[casting_.outputs[i].theirs])) return true;
  }
  return !prediction.status.ok();
}

}  // namespace tfreplay
