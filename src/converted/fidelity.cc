#include "converted/fidelity.h"

#include <fmt/core.h>

#include "base/text.h"
#include "core/dtype.h"
#include "replay/score_kind.h"
#include "replay/tolerances.h"
#include "tensor/numbers.h"

namespace tfreplay {
namespace {

// A lead of less than this share of the scores' range is a near tie.
constexpr double kNearTie = 0.05;
constexpr double kMostClearChanges = 0.02;
// A class alone does not show whether it was a near tie.
constexpr double kMostClassChanges = 0.1;
constexpr uint64_t kFewestChanges = 3;

bool HoldsProbabilitiesOfOneClass(const Tensor& tensor) {
  if (tensor.shape().size() < 2 || tensor.shape().back() != 1) return false;
  const Numbers numbers(tensor);
  for (int64_t i = 0; i < numbers.size(); ++i) {
    if (!(numbers[i] >= 0 && numbers[i] <= 1)) return false;
  }
  return true;
}

}  // namespace

bool IsJudgedByNoise(Precision precision, const ReplayOptions& options, const std::string& output,
                     DType dtype) {
  const ToleranceChoice chosen = ChosenTolerance(options, output, dtype);
  return precision != Precision::kFull && !chosen.rtol && !chosen.atol;
}

double LeastSnrFor(Precision precision, const ConvertedOptions& options) {
  constexpr double kQuantized = 15, kHalf = 35;
  return options.least_snr.value_or(precision == Precision::kHalf ? kHalf : kQuantized);
}

std::string PartName(const NoiseRatio::Part& part, size_t rank) {
  constexpr size_t kMostShown = 6;
  if (part.channels.empty()) return "the whole tensor";
  std::vector<std::string> numbers;
  for (const int64_t channel : part.channels) numbers.push_back(std::to_string(channel));
  return (numbers.size() == 1 ? "channel " : "channels ") + JoinSome(numbers, kMostShown) +
         (std::cmp_equal(part.axis + 1, rank) ? "" : fmt::format(" of axis {}", part.axis));
}

void FidelityTally::Add(CallId call, const Tensor& expected, const Tensor& actual) {
  if (expected.element_count() == 0) return;
  const bool is_image = expected.dtype() == DType::kUint8 && expected.shape().size() == 4;
  if (TraitsOf(expected.dtype()).kind != DTypeClass::kFloat && !is_image)
    return AddClasses(call, expected, actual);
  (noise_ ? *noise_ : noise_.emplace(NoiseTally::Use::kOutput)).Add(call, expected, actual);
  if (!expected.shape().empty() && !is_image) AddScores(call, expected, actual);
}

void FidelityTally::NoteClearChange(CallId call, const Tensor& expected, const Tensor& actual,
                                    int64_t index) {
  if (fidelity_.clearly_changed++ > 0) return;
  const bool is_number = !expected.holds_strings();
  const double error =
      is_number ? std::abs(static_cast<double>(PartAt(expected, index) - PartAt(actual, index)))
                : INFINITY;
  first_change_ = {
      .call = call,
      .tensor = fidelity_.tensor,
      .recorded_type = TypeText(expected),
      .replayed_type = TypeText(actual),
      .worst =
          Difference::Element{Coordinates(expected.shape(), index), ElementText(expected, index),
                              ElementText(actual, index), error,
                              is_number
                                  ? error / std::abs(static_cast<double>(PartAt(expected, index)))
                                  : INFINITY},
      .elements = expected.element_count(),
      .elements_beyond_tolerance = 1};
}

void FidelityTally::AddScores(CallId call, const Tensor& expected, const Tensor& actual) {
  const bool is_binary = HoldsProbabilitiesOfOneClass(expected);
  const bool is_vouched_for =
      takes_all_for_scores_ && expected.shape().size() > 1 && expected.shape().back() > 1;
  if (!is_binary && !is_vouched_for &&
      GuessScoreKind({call, fidelity_.tensor, expected, actual}) == ScoreKind::kNone)
    return;
  const int64_t width = expected.shape().back();
  std::vector<double> wanted, got;
  for (int64_t row = 0; row < expected.element_count() / width; ++row) {
    ReadScoreRow(expected, row, wanted);
    ReadScoreRow(actual, row, got);
    if (is_binary) {
      wanted.push_back(1 - wanted[0]);
      got.push_back(1 - got[0]);
    }
    const auto top = std::ranges::max_element(wanted) - wanted.begin();
    const auto new_top = std::ranges::max_element(got) - got.begin();
    ++fidelity_.decisions;
    if (top == new_top) continue;
    ++fidelity_.changed;
    double range = is_binary ? 2 : 0;
    for (const double score : wanted)
      range = IsMasked(score) ? range : std::max(range, wanted[top] - score);
    if (wanted[top] - wanted[new_top] > kNearTie * range)
      NoteClearChange(call, expected, actual, row * width + top % width);
  }
}

void FidelityTally::AddClasses(CallId call, const Tensor& expected, const Tensor& actual) {
  const bool has_strings = expected.holds_strings();
  const auto wanted = has_strings ? expected.Strings() : std::vector<std::string_view>();
  const auto got = has_strings ? actual.Strings() : std::vector<std::string_view>();
  const size_t size = DTypeSize(expected.dtype());
  for (int64_t i = 0; i < expected.element_count(); ++i) {
    ++fidelity_.decisions;
    if (has_strings
            ? wanted[i] == got[i]
            : expected.bytes().substr(i * size, size) == actual.bytes().substr(i * size, size))
      continue;
    ++fidelity_.changed;
    NoteClearChange(call, expected, actual, i);
  }
}

Difference FidelityTally::ExampleOf(const NoiseRatio::Part& part) const {
  const Tensor& type = part.type;
  const double error = std::abs(part.expected - part.actual);
  const auto text = [](double number) { return fmt::format("{}", static_cast<float>(number)); };
  return {.call = part.call,
          .tensor = fidelity_.tensor,
          .recorded_type = TypeText(type),
          .replayed_type = TypeText(type),
          .worst = Difference::Element{part.index, text(part.expected), text(part.actual),
                                       std::isnan(error) ? INFINITY : error,
                                       error / std::abs(part.expected)},
          .elements = type.element_count(),
          .elements_beyond_tolerance =
              part.channels.empty()
                  ? type.element_count()
                  : type.element_count() / type.shape()[part.axis] * std::ssize(part.channels)};
}

Fidelity FidelityTally::Result(Precision precision, const ConvertedOptions& options) const {
  using enum Fidelity::State;
  Fidelity result = fidelity_;
  result.least_snr = LeastSnrFor(precision, options);
  result.most_changed =
      options.most_changed.value_or(noise_ ? kMostClearChanges : kMostClassChanges);
  const bool are_too_many = static_cast<double>(result.clearly_changed) >
                            result.most_changed * static_cast<double>(result.decisions);
  // One or two changes in a few rows may be bad luck, unless the user has set the limit.
  const bool are_enough = result.clearly_changed >= kFewestChanges || options.most_changed;
  if (are_too_many && !noise_) result.state = kTooFewInputs;
  if (are_too_many && are_enough) result.state = kChangesDecisions;
  result.example = first_change_;
  std::string reason =
      fmt::format("{} of {} changed{}, and {:g}% may.", result.clearly_changed,
                  Count(result.decisions, "decision"), noise_ ? " that were no near ties" : "",
                  100 * result.most_changed);
  if (noise_) {
    const NoiseRatio& ratio = result.ratio.emplace(noise_->Result());
    if (result.state == kGood && ratio.worst_thin.decibels < result.least_snr)
      result.state = kTooFewInputs;
    if (ratio.worst.decibels < result.least_snr) result.state = kTooNoisy;
    const NoiseRatio::Part& part =
        result.state == kTooFewInputs || ratio.worst.call == CallId::kNone ? ratio.worst_thin
                                                                           : ratio.worst;
    if (result.state != kChangesDecisions && part.call != CallId::kNone) {
      result.example = ExampleOf(part);
      result.example->allowed_error = part.signal / std::pow(10, result.least_snr / 20);
      reason = fmt::format("The signal-to-noise ratio of {} is {:.1f} dB, and must be {:g} dB.",
                           PartName(part, part.index.size()), part.decibels, result.least_snr);
    }
  }
  if (result.example) result.example->ruling = Ruling{result.state == kGood, reason};
  return result;
}

}  // namespace tfreplay
