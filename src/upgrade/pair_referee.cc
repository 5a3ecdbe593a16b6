#include "upgrade/pair_referee.h"

#include <fmt/core.h>

#include <cmath>

#include "core/dtype.h"
#include "tensor/distance.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

std::vector<float> FloatsOf(const Tensor& tensor) {
  return Cast(tensor, DType::kFloat32).Values<float>();
}

// Infinite where a NaN or an infinity plays a part.
double SizeOfDifference(const PairedValue& value) {
  const std::vector<float> base = FloatsOf(value.values.base.value);
  const std::vector<float> own = FloatsOf(value.values.own.value);
  std::vector<float> start =
      value.start.expected.has_value() ? FloatsOf(value.start.expected) : std::vector<float>();
  start.resize(base.size());
  double difference = 0;
  double change = 0;
  for (size_t i = 0; i < base.size(); ++i) {
    difference += std::pow(double{own[i]} - base[i], 2);
    change += std::pow(double{base[i]} - start[i], 2);
  }
  const double size = std::sqrt(difference / change);
  return std::isnan(size) ? INFINITY : size;
}

}  // namespace

void PairReferee::Open(const CallPair& pair, const Both<Turn>& turns) {
  pair_ = &pair;
  turns_ = &turns;
  wide_.reset();
  wide_turns_.reset();
  ++precedents_[runs_.pairs.First(pair).role()].turns;
}

void PairReferee::RunInFloat64() {
  options_.progress(fmt::format("running call {} of both graphs in float64",
                                Number(runs_.pairs.First(*pair_).id)));
  const Both<Experiment> cut = IsolateTurns(runs_, *pair_, *turns_, options_.scratch);
  const auto run = [&](const Experiment& experiment, const Setup& setup, const Turn& narrow,
                       const Sketch& call) {
    std::vector<Outcome> outcomes = RunTrial(experiment, options_, InFloat64(setup));
    Turn turn{narrow.start, std::move(outcomes.front())};
    if (outcomes.size() > 1) turn.TakeOutputsOf(std::move(outcomes.back()), call);
    return turn;
  };
  Both<Turn> wide = AtOnce(
      [&] { return run(cut.own, options_.replay.setup, turns_->own, runs_.pairs.Second(*pair_)); },
      [&] { return run(cut.base, options_.base, turns_->base, runs_.pairs.First(*pair_)); });
  const auto has_run = [](const Turn& turn) {
    return DidItsWork(turn.outcome) && turn.outcome.float64.has_widened;
  };
  wide_.emplace();
  if (has_run(wide.own) && has_run(wide.base))
    wide_ = PairValuesOf(runs_.pairs, *pair_, wide_turns_.emplace(std::move(wide))).values;
}

const Both<Turn>* PairReferee::WideTurns() {
  if (!wide_) RunInFloat64();
  return wide_turns_ ? &*wide_turns_ : nullptr;
}

std::optional<Ruling> PairReferee::Rule(const PairedValue& value) {
  // A ruling answers for differences up to this many times its own, and until the run is this many
  // times as long. Only a small one answers for other tensors too.
  constexpr double kReach = 4, kLargestCommon = 0.005;
  if (PartsPerElement(value.values.base.value.dtype()) > 1) return std::nullopt;
  Precedents& known = precedents_[runs_.pairs.First(*pair_).role()];
  const double size = SizeOfDifference(value);
  if (!wide_ && static_cast<double>(known.turns) < kReach * static_cast<double>(known.heard_at) &&
      IsFloating(value.values.base.value.dtype()) && std::isfinite(size) &&
      size <= kReach * std::max(known.common, known.by_name[value.name]))
    return Ruling{true, "It is no larger than a difference that float64 has shown to be rounding."};

  if (!wide_ && static_cast<double>(known.turns) < kReach * static_cast<double>(known.failed_at))
    return std::nullopt;
  if (!wide_) RunInFloat64();
  const std::vector<PairedValue>& all = wide_.value();
  if (all.empty()) known.failed_at = known.turns;
  const auto wide = std::ranges::find(all, value.name, &PairedValue::name);
  if (wide == all.end()) return std::nullopt;
  known.heard_at = known.turns;
  const Assessment assessment(options_.replay, value.name, wide->values.base.value,
                              wide->values.own.value, [&] { return Grounds{wide->start}; });
  // A gradient that cancels leaves a tiny update that is all rounding, in any precision.
  constexpr double kLeastShrinking = 1000;
  const auto distance = [](const PairedValue& one) {
    return DistanceBetween(one.values.own.value, one.values.base.value).absolute;
  };
  const bool has_shrunk =
      std::isfinite(distance(value)) && distance(*wide) * kLeastShrinking < distance(value);
  if (assessment.agreement() > Agreement::kClose && !has_shrunk)
    return Ruling{false, "The two graphs differ in float64 too, so this is not rounding."};
  if (std::isfinite(size)) known.by_name[value.name] = std::max(known.by_name[value.name], size);
  known.common = std::max(known.common, std::min(size, kLargestCommon));
  return Ruling{true, "The two graphs agree in float64, so this is rounding."};
}

}  // namespace tfreplay
